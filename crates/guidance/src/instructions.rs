//! `AGENTS.md`, or `CLAUDE.md` in a folder that has none.

use std::path::{Path, PathBuf};

use crate::places::{Found, Owner, Places};

const FILE_NAMES: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];
const MAX_FILE_BYTES: usize = 32 << 10;
const MAX_TOTAL_BYTES: usize = 64 << 10;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instruction {
    /// Absolute. It identifies the file, so that each is delivered once.
    pub path: PathBuf,
    /// For the model: a line that names the file, then its text.
    pub text: String,
}

/// The files that open a session: the user's, then the repository root's down to the workspace's.
pub fn discover(places: &Places) -> Found<Instruction> {
    let projects = places.project_folders().filter(|folder| *folder != places.config_dir);
    let projects = projects.map(|folder| (folder, Owner::Project));
    collect(places, projects.chain([(&*places.config_dir, Owner::User)]))
}

/// The files in the subfolders that lead from the workspace to `path`, outermost first.
///
/// `path` is a resolved file or folder that the agent works on; one outside the workspace has none.
pub fn for_path(places: &Places, path: &Path) -> Found<Instruction> {
    let below =
        |folder: &&Path| folder.starts_with(&places.workspace) && *folder != places.workspace;
    collect(places, path.ancestors().take_while(below).map(|folder| (folder, Owner::Project)))
}

/// `folders` come nearest first, so that the nearest files are the last to be cut.
fn collect<'a>(
    places: &Places,
    folders: impl Iterator<Item = (&'a Path, Owner)>,
) -> Found<Instruction> {
    let mut found = Found::new();
    let mut shared_room = MAX_TOTAL_BYTES;
    for (folder, owner) in folders {
        // A project cannot crowd out the user's own instructions.
        let room =
            if owner == Owner::User { MAX_FILE_BYTES } else { shared_room.min(MAX_FILE_BYTES) };
        for path in FILE_NAMES.map(|name| folder.join(name)) {
            let file = match places.read(&path, owner, room) {
                Ok(Some(file)) if file.cut || !file.text.trim().is_empty() => file,
                Ok(_) => continue,
                Err(error) => {
                    found.skip(&path, error);
                    continue;
                }
            };
            found.warn_if_garbled(&path, &file);
            shared_room = shared_room.saturating_sub(file.text.len());
            let name = places.shorten(&path).display();
            let mut text = format!("Instructions from {name}:\n\n{}", file.text.trim());
            if file.cut {
                text += "\n[Cut here. Read the file for the rest.]";
                found.warn(&path, format!("only the first {room} bytes are used; shorten it"));
            }
            found.items.push(Instruction { path, text });
            break;
        }
    }
    found.items.reverse();
    found
}
