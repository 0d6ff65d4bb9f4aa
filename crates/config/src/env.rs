use std::collections::BTreeMap;

/// Where environment variables come from.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Env {
    #[default]
    Process,
    Fixed(BTreeMap<String, String>),
}

impl Env {
    /// A variable's value, trimmed. An empty one counts as unset.
    pub fn get(&self, name: &str) -> Option<String> {
        let value = match self {
            Self::Process => std::env::var(name).ok()?,
            Self::Fixed(variables) => variables.get(name)?.clone(),
        };
        Some(value.trim().to_owned()).filter(|value| !value.is_empty())
    }

    /// Replaces `${VAR}` and `${VAR:-default}`. The error is the name of an unset variable.
    pub(crate) fn expand(&self, text: &str) -> Result<String, String> {
        let (mut expanded, mut rest) = (String::new(), text);
        while let Some((before, after)) = rest.split_once("${")
            && let Some((inner, after)) = after.split_once('}')
        {
            let (name, default) =
                inner.split_once(":-").map_or((inner, None), |(n, d)| (n, Some(d)));
            expanded += before;
            expanded += &self.get(name).or(default.map(str::to_owned)).ok_or(name)?;
            rest = after;
        }
        Ok(expanded + rest)
    }
}

/// The variables that [`Env::expand`] would look up.
pub(crate) fn variables_in(text: &str) -> impl Iterator<Item = &str> {
    let insides = text.split("${").skip(1).filter_map(|rest| rest.split_once('}'));
    insides.filter_map(|(inside, _)| inside.split(":-").next())
}
