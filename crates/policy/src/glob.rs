use globset::{Glob, GlobBuilder};

const MAX_BYTES: usize = 1024;
const MAX_BRACES: usize = 32;

/// A glob that is sure to compile: `compile_matcher` panics on one too large or too deep.
pub(crate) fn parse(text: &str) -> Result<Glob, String> {
    if text.len() > MAX_BYTES || text.matches('{').count() > MAX_BRACES {
        return Err(format!("a glob holds at most {MAX_BYTES} bytes and {MAX_BRACES} `{{`"));
    }
    let glob = GlobBuilder::new(text).literal_separator(true).empty_alternates(true).build();
    glob.map_err(|error| error.kind().to_string())
}
