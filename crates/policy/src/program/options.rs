//! Splits arguments into options and operands, the way `getopt_long` does.

use crate::shell::Arg;

/// A set of options: short ones as letters, long ones as names separated by spaces.
#[derive(Clone, Copy)]
pub(super) struct Set(pub &'static str, pub &'static str);

pub(super) struct Options<'a> {
    args: &'a [Arg],
    valued: Set,
    given: Vec<(Name<'a>, Option<Arg>)>,
    pub operands: Vec<&'a Arg>,
    /// Values that would be operands if the long option before theirs took a value too.
    pub doubtful: Vec<&'a Arg>,
    /// Where the first operand is among the arguments.
    pub first_operand: usize,
}

#[derive(Clone, Copy)]
enum Name<'a> {
    Short(char),
    Long(&'a str),
}

impl Set {
    pub const NONE: Self = Self("", "");

    fn holds(self, name: Name) -> bool {
        match name {
            Name::Short(letter) => self.0.contains(letter),
            Name::Long(name) => self.1.split_whitespace().any(|long| long == name),
        }
    }

    /// Long options may be abbreviated.
    fn may_hold(self, name: Name) -> bool {
        match name {
            Name::Short(_) => self.holds(name),
            Name::Long(name) => {
                !name.is_empty() && self.1.split_whitespace().any(|l| l.starts_with(name))
            }
        }
    }
}

impl<'a> Options<'a> {
    /// `valued` are the options known to take a value.
    pub fn parse(args: &'a [Arg], valued: Set) -> Self {
        Self::parse_until(args, valued, usize::MAX)
    }

    /// For a program that runs another: its own options end at the first operand.
    pub fn parse_leading(args: &'a [Arg], valued: Set) -> Self {
        Self::parse_until(args, valued, 1)
    }

    fn parse_until(args: &'a [Arg], valued: Set, max_operands: usize) -> Self {
        let (given, operands, doubtful) = Default::default();
        let mut options =
            Self { args, valued, given, operands, doubtful, first_operand: args.len() };
        let (mut rest, mut ended) = (args.iter().enumerate(), false);
        while options.operands.len() < max_operands
            && let Some((index, arg)) = rest.next()
        {
            if !ended && arg.text == "--" {
                ended = true;
            } else if ended || !is_option(arg) {
                options.first_operand = options.first_operand.min(index);
                options.operands.push(arg);
            } else {
                let in_doubt = matches!(options.given.last(), Some((Name::Long(_), None)));
                for (name, attached) in names(arg, valued) {
                    let value = match attached {
                        Some(text) => Some(arg.with_text(text)),
                        None if valued.holds(name) => rest.next().map(|(_, value)| {
                            options.doubtful.extend(in_doubt.then_some(value));
                            value.clone()
                        }),
                        None => None,
                    };
                    options.given.push((name, value));
                }
            }
        }
        options
    }

    /// For options that make a command safer: only the exact name counts.
    pub fn has(&self, set: Set) -> bool {
        self.given.iter().any(|(name, _)| set.holds(*name))
    }

    /// For options that make it less safe: an abbreviation counts too, in any position.
    pub fn may_have(&self, set: Set) -> bool {
        let options = self.args.iter().filter(|arg| is_option(arg));
        options.flat_map(|arg| names(arg, self.valued)).any(|(name, _)| set.may_hold(name))
    }

    pub fn has_only(&self, set: Set) -> bool {
        self.given.iter().all(|(name, _)| set.holds(*name))
    }

    pub fn values(&self, set: Set) -> impl Iterator<Item = &Arg> {
        self.given
            .iter()
            .filter(move |(name, _)| set.may_hold(*name))
            .filter_map(|(_, value)| value.as_ref())
    }

    /// Whether no argument could turn into another option, or into several, at run time.
    pub fn are_known(&self) -> bool {
        self.args.iter().all(|arg| arg.known().is_some())
    }

    /// Whether the first of two operands may really be the value of the long option before it.
    /// `flags` are those known to take none.
    pub fn may_take_operand(&self, flags: Set) -> bool {
        let before =
            self.args[..self.first_operand].last().and_then(|arg| arg.text.strip_prefix("--"));
        let may_take =
            |name: &str| !name.is_empty() && !name.contains('=') && !flags.holds(Name::Long(name));
        self.operands.len() == 2
            && before.is_some_and(|name| !name.starts_with("no-") && may_take(name))
    }

    pub fn operand(&self, index: usize) -> Option<&'a str> {
        self.operands.get(index)?.known()
    }
}

fn is_option(arg: &Arg) -> bool {
    arg.text.len() > 1 && arg.text.starts_with('-')
}

/// The options in one argument, each with the value attached to it.
fn names(arg: &Arg, valued: Set) -> Vec<(Name<'_>, Option<&str>)> {
    if let Some(long) = arg.text.strip_prefix("--") {
        let (name, value) =
            long.split_once('=').map_or((long, None), |(name, value)| (name, Some(value)));
        return vec![(Name::Long(name), value)];
    }
    let mut names = Vec::new();
    let mut letters = arg.text[1..].chars();
    while let Some(letter) = letters.next() {
        let rest =
            Some(letters.as_str()).filter(|rest| !rest.is_empty() && valued.0.contains(letter));
        names.push((Name::Short(letter), rest));
        if rest.is_some() {
            break;
        }
    }
    names
}
