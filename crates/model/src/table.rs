//! Windows and prices of known models. `scripts/generate-model-table.py` writes `models.tsv`.

use crate::{ProviderKind, Usage};

const TABLE: &str = include_str!("models.tsv");

/// What the table knows of a model.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ModelInfo {
    pub name: &'static str,
    pub context_window: u64,
    pub max_output_tokens: u64,
    pub images: bool,
    /// `None` if the price is not known.
    pub prices: Option<Prices>,
    pub(crate) reasoning: Reasoning,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reasoning {
    None,
    /// The model reasons; on Anthropic's wire, within a token budget.
    Plain,
    Adaptive,
}

/// US dollars per million tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rates {
    pub input: f64,
    pub output: f64,
    pub cache_read: f64,
    pub cache_write: f64,
}

/// What a model costs.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Prices {
    pub base: Rates,
    /// The rates of a whole request whose prompt has more than this many tokens.
    pub long_context: Option<(u64, Rates)>,
}

impl Prices {
    /// The cost of one request, in US dollars.
    pub fn cost(&self, usage: &Usage) -> f64 {
        let long = self.long_context.filter(|(threshold, _)| usage.prompt_tokens() > *threshold);
        let rates = long.map_or(self.base, |(_, rates)| rates);
        let millionths = usage.input as f64 * rates.input
            + usage.output as f64 * rates.output
            + usage.cache_read as f64 * rates.cache_read
            + usage.cache_write as f64 * rates.cache_write;
        millionths / 1e6
    }
}

/// Finds one model, parsing only its row.
pub fn lookup(provider: ProviderKind, model: &str) -> Option<ModelInfo> {
    let key = format!("\n{provider}\t{model}\t");
    let start = memchr::memmem::find(TABLE.as_bytes(), key.as_bytes())?;
    parse(TABLE[start + 1..].lines().next()?)
}

/// The known models of a provider, by name.
pub fn list(provider: ProviderKind) -> impl Iterator<Item = ModelInfo> {
    TABLE
        .lines()
        .filter(move |row| row.split('\t').next() == Some(provider.name()))
        .filter_map(parse)
}

fn parse(row: &'static str) -> Option<ModelInfo> {
    let mut fields = row.split('\t').skip(1);
    Some(ModelInfo {
        name: fields.next()?,
        context_window: fields.next()?.parse().ok()?,
        max_output_tokens: fields.next()?.parse().ok()?,
        images: fields.next()? == "images",
        reasoning: match fields.next()? {
            "adaptive" => Reasoning::Adaptive,
            "reasons" => Reasoning::Plain,
            _ => Reasoning::None,
        },
        prices: fields.next().and_then(rates).map(|base| {
            let threshold = fields.next().and_then(|tokens| tokens.parse().ok());
            Prices { base, long_context: threshold.zip(fields.next().and_then(rates)) }
        }),
    })
}

fn rates(field: &str) -> Option<Rates> {
    let mut numbers = field.split(' ').map(str::parse);
    let mut next = || numbers.next()?.ok();
    Some(Rates { input: next()?, output: next()?, cache_read: next()?, cache_write: next()? })
}
