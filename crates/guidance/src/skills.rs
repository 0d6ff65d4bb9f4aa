//! Skills: folders with a `SKILL.md`, listed in the prompt and loaded when they are needed.

use std::path::{Path, PathBuf};

use crate::front_matter::Markdown;
use crate::places::{Found, Owner, Places, children};
use crate::text_file::{self, summary};

/// The `skill` tool, which is offered only when [`index`] is not empty.
pub const NAME: &str = "skill";
pub const DESCRIPTION: &str =
    "Load a listed skill's instructions before doing a task that it covers.";
pub const PARAMETERS: &str =
    r#"{"type":"object","properties":{"name":{"type":"string"}},"required":["name"]}"#;

const FILE_NAMES: [&str; 2] = ["SKILL.md", "skill.md"];
const MAX_HEADER_BYTES: usize = 16 << 10;
const MAX_SKILL_BYTES: usize = 64 << 10;
const MAX_DESCRIPTION_BYTES: usize = 1024;
const MAX_INDEX_BYTES: usize = 6000;
const MAX_LISTED_FILES: usize = 20;

#[derive(Clone, Debug, PartialEq)]
pub struct Skill {
    /// In lower case, with no spaces.
    pub name: String,
    pub description: String,
    /// The `SKILL.md`. The folder that holds it has the skill's other files.
    pub path: PathBuf,
    /// Only the user may start it, with `/name` (`disable-model-invocation: true`).
    pub user_only: bool,
    owner: Owner,
}

#[derive(Debug, thiserror::Error)]
pub enum SkillError {
    #[error("there is no skill called `{name}`. The skills are:\n{index}")]
    Unknown { name: String, index: String },
    #[error("{} cannot be loaded, because {problem}", path.display())]
    Broken { path: PathBuf, problem: String },
}

/// Every skill, sorted by name. Of two with one name, the one nearer the workspace is kept.
pub fn discover(places: &Places) -> Found<Skill> {
    let mut found = Found::<Skill>::new();
    for (folder, owner) in places.entries("skills", true, &mut found) {
        for path in FILE_NAMES.map(|name| folder.join(name)) {
            let Some(file) = places.read(&path, owner, MAX_HEADER_BYTES).transpose() else {
                continue;
            };
            let skill = file.map_err(|error| error.to_string()).and_then(|file| {
                found.warn_if_garbled(&path, &file);
                describe(&file.text, &path, owner)
            });
            match skill {
                Ok(skill) => found.items.push(skill),
                Err(problem) => found.skip(&path, problem),
            }
            break;
        }
    }
    found.items.sort_by(|a, b| a.name.cmp(&b.name));
    found.items.dedup_by(|later, first| later.name == first.name);
    found
}

fn describe(text: &str, path: &Path, owner: Owner) -> Result<Skill, String> {
    let markdown = Markdown::parse(text)?;
    Ok(Skill {
        name: markdown.name(path.parent().and_then(Path::file_name))?,
        description: summary(&markdown.description()?, MAX_DESCRIPTION_BYTES),
        path: path.to_owned(),
        user_only: markdown.flag("disablemodelinvocation")?,
        owner,
    })
}

/// One `- name: description` line for each skill that the model may load, in at most 6,000 bytes.
pub fn index(skills: &[Skill]) -> String {
    let offered = skills.iter().filter(|skill| !skill.user_only);
    let entries: Vec<_> = offered.map(|skill| (&*skill.name, &*skill.description)).collect();
    text_file::index(&entries, MAX_INDEX_BYTES)
}

/// The result of the `skill` tool: the skill's text as it is now, and where its files are.
pub fn load(places: &Places, skills: &[Skill], name: &str) -> Result<String, SkillError> {
    match find(skills, name.trim().trim_start_matches('/')).filter(|skill| !skill.user_only) {
        Some(skill) => render(places, skill, ""),
        None => Err(SkillError::Unknown { name: summary(name, 100), index: index(skills) }),
    }
}

/// The prompt for `/name arguments`: what was typed, then the skill with `$ARGUMENTS` filled in.
/// `None` when `prompt` does not start with a skill's name.
pub fn expand(
    places: &Places,
    skills: &[Skill],
    prompt: &str,
) -> Option<Result<String, SkillError>> {
    let prompt = prompt.trim();
    let command = prompt.strip_prefix('/')?;
    let (name, arguments) = command.split_once(char::is_whitespace).unwrap_or((command, ""));
    let text = render(places, find(skills, name)?, arguments.trim());
    Some(text.map(|text| format!("{prompt}\n\n{text}")))
}

fn find<'a>(skills: &'a [Skill], name: &str) -> Option<&'a Skill> {
    let name = name.to_lowercase();
    skills.iter().find(|skill| skill.name == name)
}

fn render(places: &Places, skill: &Skill, arguments: &str) -> Result<String, SkillError> {
    let broken = |problem: String| SkillError::Broken { path: skill.path.clone(), problem };
    let file = (places.read(&skill.path, skill.owner, MAX_SKILL_BYTES))
        .map_err(|error| broken(error.to_string()))?
        .ok_or_else(|| broken("it is gone".into()))?;
    let body = Markdown::parse(&file.text).map_err(broken)?.body;
    let folder = skill.path.parent().unwrap_or(&skill.path);
    let mut text = format!(
        "Skill `{}`. Its paths are relative to {}",
        skill.name,
        places.shorten(folder).display()
    );
    let others: Vec<_> = (children(folder).iter())
        .filter(|path| **path != skill.path)
        .take(MAX_LISTED_FILES)
        .filter_map(|path| {
            Some([path.file_name()?.to_str()?, if path.is_dir() { "/" } else { "" }].concat())
        })
        .collect();
    if !others.is_empty() {
        text += &format!(", which also holds {}", others.join(", "));
    }
    text += "\n\n";
    // The prompt holds the arguments too, so nothing is lost if they are too long to repeat.
    let repeated = body.matches("$ARGUMENTS").count().saturating_mul(arguments.len());
    let fits = !arguments.is_empty() && repeated <= MAX_SKILL_BYTES;
    text += &body.replace("$ARGUMENTS", if fits { arguments } else { "(the user's request)" });
    if file.cut {
        text += "\n[Cut here. Read SKILL.md for the rest.]";
    }
    Ok(text)
}
