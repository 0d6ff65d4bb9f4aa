//! The kernel tells only the command what it refused, so its error messages are all there is.

use crate::{Blocked, Output, Status};

const FILE_SIGNS: [&str; 6] = [
    "read-only file system",
    "erofs",
    "permission denied",
    "operation not permitted",
    "eacces",
    // From replacing or removing a protected file, which is a mount point.
    "device or resource busy",
];
const NETWORK_SIGNS: [&str; 8] = [
    "network is unreachable",
    "enetunreach",
    "could not resolve host",
    "couldn't resolve host",
    "temporary failure in name resolution",
    "eai_again",
    "nodename nor servname",
    "bad address '",
];
const EVIDENCE_BYTES: usize = 200;

pub fn guess_refusals(status: Status, output: &Output) -> Vec<Blocked> {
    // A command that succeeded may just be showing a text that has these words in it.
    let text = if status == Status::Exited(0) { &output.stderr } else { &output.text };
    let lowered = text.to_ascii_lowercase();
    let evidence = |signs: &[&str]| {
        let found = signs.iter().find_map(|sign| lowered.find(sign))?;
        let line =
            text[text[..found].rfind('\n').map_or(0, |end| end + 1)..].lines().next()?.trim();
        Some(line[..line.floor_char_boundary(EVIDENCE_BYTES)].to_owned())
    };
    let file = evidence(&FILE_SIGNS).map(|evidence| Blocked::File { evidence });
    let network = evidence(&NETWORK_SIGNS).map(|evidence| Blocked::Network { evidence });
    file.into_iter().chain(network).collect()
}
