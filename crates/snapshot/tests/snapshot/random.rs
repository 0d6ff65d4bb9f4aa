//! Random changes by an agent and a user. `BELAY_SEEDS=2000` runs more of them.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use belay_snapshot::{Action, Limits, Plan, Selection};
use bstr::ByteSlice;
use fastrand::Rng;

use crate::{Item, Listing, Project, as_git_sees, chmod, listing, sh_with_input};

const NAMES: [&str; 4] = ["a", "b c", "é\"\t", "d.txt"];

fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("BELAY_SEEDS").map_or(24, |count| count.parse().unwrap())
}

/// One that passes through no link.
fn some_path(random: &mut Rng, root: &Path) -> PathBuf {
    let mut path = root.join(random.choice(NAMES).unwrap());
    while random.u8(..3) > 0 && path.symlink_metadata().is_ok_and(|meta| meta.is_dir()) {
        path.push(random.choice(NAMES).unwrap());
    }
    path
}

fn some_line(random: &mut Rng, who: &str) -> Vec<u8> {
    let end: &[u8] = random.choice([&b"\n"[..], b"\n", b"\r\n", b"\xff\n", b"\r.\n"]).unwrap();
    [format!("{who}-{:08x}", random.u32(..)).as_bytes(), end].concat()
}

/// Fails, harmlessly, when the change does not suit what is at the path.
fn change(random: &mut Rng, root: &Path, who: &str) -> io::Result<()> {
    let path = some_path(random, root);
    let remove = || fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
    let choice = random.u8(..16);
    if path.is_symlink() || choice == 0 {
        remove()?;
    }
    match choice {
        0 => Ok(()),
        1 | 2 => fs::create_dir(&path).or_else(|_| remove().and_then(|()| fs::create_dir(&path))),
        3 => fs::rename(&path, some_path(random, root)),
        4 => std::os::unix::fs::symlink(random.choice(NAMES).unwrap(), &path),
        5 if path.is_dir() => chmod(&path, random.choice([0o700, 0o750, 0o755]).unwrap()),
        5 => chmod(&path, random.choice([0o600, 0o644, 0o755, 0o640]).unwrap()),
        6 => fs::write(&path, (0..random.usize(..200)).map(|_| random.u8(..9)).collect::<Vec<_>>()),
        7 => remove().and_then(|()| fs::write(&path, "no line break")),
        _ if !path.exists() => {
            fs::write(&path, (0..30).flat_map(|_| some_line(random, who)).collect::<Vec<_>>())
        }
        _ => {
            let text = fs::read(&path)?;
            let mut lines: Vec<_> = text.lines_with_terminator().map(<[u8]>::to_vec).collect();
            let at = random.usize(..=lines.len());
            lines.splice(at..lines.len().min(at + random.usize(..2)), [some_line(random, who)]);
            fs::write(&path, lines.concat())
        }
    }
}

fn changes(random: &mut Rng, root: &Path, who: &str, most: u8) -> BTreeSet<PathBuf> {
    let before = listing(root);
    (0..random.u8(1..=most)).for_each(|_| _ = change(random, root, who));
    let after = listing(root);
    let paths = before.keys().chain(after.keys());
    paths.filter(|path| before.get(*path) != after.get(*path)).cloned().collect()
}

fn some_project(seed: u64) -> (Project, Rng) {
    let project = if seed.is_multiple_of(3) { Project::watched("") } else { Project::new("") };
    let mut random = Rng::with_seed(seed);
    (0..40).for_each(|_| _ = change(&mut random, &project.root, "first"));
    (project, random)
}

/// Applies some of a plan, as a crash would leave it.
fn apply_part(project: &Project, plan: &Plan, random: &mut Rng) {
    let mut part = serde_json::to_value(plan).unwrap();
    let moves = part["moves"].as_array_mut().unwrap();
    moves.truncate(random.usize(..=moves.len()));
    project.store.apply(&serde_json::from_value(part).unwrap()).unwrap();
}

#[test]
fn whatever_the_agent_does_its_patch_applies_and_rewind_restores_every_byte_and_mode() {
    for seed in seeds() {
        eprintln!("seed {seed}");
        let (mut project, mut random) = some_project(seed);
        let (original, copy) = (listing(&project.root), project.copy());
        for _ in 0..4 {
            project.step(&[], true, |root| drop(changes(&mut random, root, "agent", 8)));
        }
        let newest = &project.steps[3].after;
        assert_eq!(
            project.store.changed_since(&project.root, newest, Limits::default()).unwrap(),
            []
        );
        let patch = project.patch();
        if !patch.is_empty() {
            // Git does not replace a folder that holds empty ones.
            sh_with_input(&copy, "find . -mindepth 1 -type d -empty -delete; git apply", &patch);
        }
        assert_eq!(as_git_sees(&copy), as_git_sees(&project.root));

        let plan = project.plan(&project.steps, &Selection::default());
        apply_part(&project, &plan, &mut random);
        for _ in 0..2 {
            assert_eq!(project.store.apply(&plan).unwrap(), [].into());
            assert_eq!(listing(&project.root), original);
        }
    }
}

#[test]
fn rewind_takes_back_the_agents_changes_loses_none_of_the_users_and_can_be_undone() {
    let mut seen = Vec::new();
    for seed in seeds() {
        eprintln!("seed {seed}");
        let (mut project, mut random) = some_project(seed);
        let original = listing(&project.root);
        let (mut agents, mut users) = (BTreeSet::new(), BTreeSet::new());
        let mut users_lines = BTreeSet::new();
        for _ in 0..4 {
            project.step(&[], true, |root| agents.extend(changes(&mut random, root, "agent", 4)));
            let untouched = lines_by_path(&listing(&project.root), "user-");
            users.extend(changes(&mut random, &project.root, "user", 3));
            users_lines.extend(&lines_by_path(&listing(&project.root), "user-") - &untouched);
        }
        let before = listing(&project.root);

        let plan = project.rewind_all();

        let after = listing(&project.root);
        for path in original.keys().chain(before.keys()).chain(after.keys()) {
            let action =
                plan.files.iter().find(|file| file.path.0 == *path).map(|file| file.action);
            let is_near_user =
                users.iter().any(|user| user.starts_with(path) || path.starts_with(user));
            let is_folder = matches!(after.get(path), Some(Item::Folder(_)));
            if action == Some(Action::Conflict) {
                assert!(is_near_user, "{path:?}");
                assert!(is_folder || after.get(path) == before.get(path), "{path:?}");
            } else if !agents.contains(path) {
                assert!(
                    after.get(path) == before.get(path) || is_folder && !before.contains_key(path),
                    "{path:?}"
                );
            } else if !(users.contains(path) || is_near_user && is_folder) {
                assert_eq!(after.get(path), original.get(path), "{path:?}");
            }
        }
        let standing = &users_lines & &lines_by_path(&before, "user-");
        assert!(standing.is_subset(&lines_by_path(&after, "user-")));
        seen.extend(plan.files.iter().map(|file| file.action));

        let undo = project.plan(&project.steps[4..], &Selection::default());
        project.apply(&undo);
        assert_eq!(listing(&project.root), before);
    }
    for action in [Action::Restore, Action::Delete, Action::Merge, Action::Conflict] {
        assert!(seen.contains(&action), "no seed led to {action:?}");
    }
}

/// Each marked line of each file, without its ending.
fn lines_by_path(listing: &Listing, mark: &str) -> BTreeSet<(PathBuf, Vec<u8>)> {
    let mut lines = BTreeSet::new();
    for (path, item) in listing {
        if let Item::File(_, text) = item {
            lines.extend(
                text.find_iter(mark)
                    .map(|at| (path.clone(), text[at..][..mark.len() + 8].to_vec())),
            );
        }
    }
    lines
}
