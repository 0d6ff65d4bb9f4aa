use belay_guidance::{git_branch, repository_root};

use crate::scratch::Scratch;

#[test]
fn the_root_and_branch_are_found_from_a_subfolder_and_in_a_linked_worktree() {
    let scratch = Scratch::new();
    scratch.put("repo/.git/worktrees/w/HEAD", "ref: refs/heads/fix/一\n");
    scratch.put("linked/.git", "gitdir: ../repo/.git/worktrees/w\r\n");
    for (root, branch) in [("repo", "main"), ("linked", "fix/一")] {
        let inside = scratch.prepared(&format!("{root}/a/b"));
        assert_eq!(repository_root(&inside), Some(scratch.path(root)));
        assert_eq!(git_branch(&inside).as_deref(), Some(branch));
    }
}

#[test]
fn no_branch_is_made_up() {
    let scratch = Scratch::new();
    for head in ["0123456789abcdef0123456789abcdef01234567\n", "ref: refs/heads/.invalid\n", ""] {
        scratch.put("repo/.git/HEAD", head);
        assert_eq!(git_branch(&scratch.path("repo")), None);
    }
}
