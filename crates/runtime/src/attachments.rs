//! What comes with a prompt: the files that it mentions, its skill, and pasted images.

use std::sync::atomic::AtomicBool;

use belay_guidance::{Mention, mentions, skills};
use belay_policy::{Action, Decision, Disk};
use belay_session::{Attachment, Prompt};
use belay_tools::read;

use crate::kit::Kit;
use crate::{Error, Result};

const MAX_IMAGES: usize = 20;

pub(crate) fn prepare(
    kit: &Kit,
    text: String,
    images: Vec<Vec<u8>>,
    limits: &read::Limits,
) -> Result<Prompt> {
    if text.trim().is_empty() && images.is_empty() {
        return Err(Error::BadInput("the prompt is empty; say what to do".into()));
    }
    if images.len() > MAX_IMAGES {
        return Err(Error::BadInput(format!(
            "a prompt may have at most {MAX_IMAGES} images; send fewer"
        )));
    }
    let mut attachments = Vec::new();
    if let Some(skill) = skills::expand(&kit.places, &kit.skills.items, &text) {
        let name = text.split_whitespace().next().unwrap_or_default().into();
        attachments.push(Attachment {
            name,
            text: skill.map_err(|cause| Error::BadInput(cause.to_string()))?,
            image: None,
            seen: None,
        });
    }
    // A sub-agent's prompt is the model's, so what it names has to go through `read` and the policy.
    for mention in mentions(&text).into_iter().filter(|_| kit.agent.is_none()) {
        attachments.extend(attach_file(kit, mention, limits)?);
    }
    for (number, bytes) in (1..).zip(images) {
        let limits = limits
            .image
            .ok_or_else(|| Error::BadInput("this model takes no images; choose another".into()))?;
        let image = belay_tools::Image::fit(bytes, limits)
            .map_err(|cause| Error::BadInput(cause.to_string()))?;
        let name = format!("image {number}");
        attachments.push(Attachment {
            text: format!("Attached: {name}"),
            name,
            image: Some(kit.keep_image(&image)?),
            seen: None,
        });
    }
    Ok(Prompt { text, attachments })
}

fn attach_file(kit: &Kit, mention: Mention, limits: &read::Limits) -> Result<Option<Attachment>> {
    let path = kit.workspace.resolve(&mention.path);
    if !path.as_path().exists() {
        return Ok(None);
    }
    let name = path.to_string();
    let without_content = |why: &str| {
        Ok(Some(Attachment {
            name: format!("{name} (not attached)"),
            text: format!("{name} was not attached: {why}"),
            image: None,
            seen: None,
        }))
    };
    // Naming a file is the user's consent to read it, but a secret needs more than a pasted `@`.
    let policy = kit.permissions.policy();
    let verdict = policy.judge(&Action::Read(path.as_path()), &Disk);
    if verdict.decision == Decision::Deny
        || (verdict.decision == Decision::Ask && policy.hider(&Disk)(path.as_path()))
    {
        return without_content(&verdict.reason);
    }
    let (start_line, end_line) = mention.lines.unzip();
    let args = read::Args { path: mention.path, start_line, end_line, start_byte: None };
    let output = match read::run(&args, &path, limits, &AtomicBool::new(false)) {
        Ok(output) => output,
        Err(cause) => return without_content(&cause.to_string()),
    };
    let seen =
        output.seen.map(|state| (path.as_path().to_string_lossy().into(), state.as_str().into()));
    let image = output.image.map(|image| kit.keep_image(&image)).transpose()?;
    Ok(Some(Attachment {
        text: format!("Attached: {name}\n{}", kit.redact(&output.text)),
        name,
        image,
        seen,
    }))
}
