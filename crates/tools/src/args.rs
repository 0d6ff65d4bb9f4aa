use serde::de::DeserializeOwned;

use crate::ToolError;
use crate::text::clip;

/// serde quotes the offending value, which may be a whole file.
const MAX_PROBLEM_BYTES: usize = 400;

/// Parses any tool's JSON arguments. The error tells the model what to fix.
pub fn parse_args<T: DeserializeOwned>(json: &str) -> Result<T, ToolError> {
    let json = match json.trim() {
        "" | "null" => "{}",
        json => json,
    };
    if !json.starts_with('{') {
        return Err(ToolError::Arguments("they must be one JSON object".into()));
    }
    let mut parser = serde_json::Deserializer::from_str(json);
    let args = serde_path_to_error::deserialize(&mut parser)
        .map_err(|error| explain(&error.path().to_string(), error.inner()))?;
    parser.end().map_err(|error| explain(".", &error))?;
    Ok(args)
}

fn explain(field: &str, error: &serde_json::Error) -> ToolError {
    let full = error.to_string();
    let problem = full.rsplit_once(" at line ").map_or(&*full, |(problem, _)| problem);
    let problem = if !error.is_data() {
        format!("they are not valid JSON ({full})")
    } else if field == "." || problem.starts_with("unknown field") {
        problem.to_owned()
    } else {
        format!("`{field}`: {problem}")
    };
    ToolError::Arguments(match problem.rsplit_once(", expected ") {
        Some((found, wanted)) => format!("{}, expected {wanted}", clip(found, MAX_PROBLEM_BYTES)),
        None => clip(&problem, MAX_PROBLEM_BYTES).into_owned(),
    })
}
