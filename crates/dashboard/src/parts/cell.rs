use std::time::{Duration, SystemTime};

use askama::Template;
use evenkeel_core::{Figure, JobId, JobState, Limit, Rate};
use evenkeel_duration::rounded;

use crate::{params::link, text};

/// The colour of a badge. Its text says the same.
#[derive(Clone, Copy)]
pub(crate) enum Tone {
    Quiet,
    Busy,
    Good,
    Warning,
    Bad,
}

/// One value, in a table or among facts.
#[derive(Template, Default)]
#[template(path = "parts/cell.html")]
pub(crate) struct Cell {
    text: String,
    class: &'static str,
    link: Option<String>,
    hint: Option<String>,
    note: Option<String>,
    percent: Option<u64>,
}

impl Cell {
    pub(crate) fn text(text: impl Into<String>) -> Self {
        Self { text: text::visible(&text.into()), ..Self::default() }
    }

    pub(crate) fn none() -> Self {
        Self { class: "faint", ..Self::text("–") }
    }

    pub(crate) fn badge(text: impl Into<String>, tone: Tone) -> Self {
        let class = match tone {
            Tone::Quiet => "badge",
            Tone::Busy => "badge busy",
            Tone::Good => "badge good",
            Tone::Warning => "badge warning",
            Tone::Bad => "badge bad",
        };
        Self { class, ..Self::text(text) }
    }

    pub(crate) fn state(state: JobState) -> Self {
        let tone = match state {
            JobState::Ready => Tone::Warning,
            JobState::Running => Tone::Busy,
            JobState::Succeeded => Tone::Good,
            JobState::Dead => Tone::Bad,
            _ => Tone::Quiet,
        };
        Self::badge(state.as_str(), tone)
    }

    pub(crate) fn count(count: u64, is_exact: bool) -> Self {
        let class = if count == 0 { "faint" } else { "" };
        Self { class, ..Self::text(text::count(count, is_exact)) }.bounded(is_exact)
    }

    pub(crate) fn figure(figure: Figure) -> Self {
        Self::count(figure.get(), figure.is_exact())
    }

    pub(crate) fn wait(wait: Figure<Duration>) -> Self {
        match (wait.get(), wait.is_exact()) {
            (Duration::ZERO, true) => Self::none(),
            (wait, true) => Self::text(rounded(wait)),
            (wait, false) => Self::text(format!("≥ {}", rounded(wait))).bounded(false),
        }
    }

    pub(crate) fn time(time: SystemTime) -> Self {
        Self { hint: Some(text::absolute(time)), ..Self::text(text::relative(time)) }
    }

    /// Running handlers against their limit.
    pub(crate) fn usage(running: u64, limit: Option<u32>) -> Self {
        let Some(limit) = limit.map(u64::from) else { return Self::count(running, true) };
        let percent = (running * 100).checked_div(limit).unwrap_or(100).min(100);
        Self { percent: Some(percent), ..Self::text(format!("{} of {}", text::number(running), text::number(limit))) }
    }

    /// A part of a whole, from 0 to 1.
    pub(crate) fn share(share: f64) -> Self {
        Self { percent: Some(((share * 100.0) as u64).min(99)), ..Self::text(format!("{:.1}%", share * 100.0)) }
    }

    pub(crate) fn queue(name: &str) -> Self {
        Self::text(name).link(link("queue", &[("queue", name)]))
    }

    pub(crate) fn group(queue: &str, key: Option<&str>) -> Self {
        key.map_or_else(Self::none, |key| Self::text(key).link(link("group", &[("queue", queue), ("group", key)])))
    }

    pub(crate) fn resource(name: &str) -> Self {
        Self::text(name).link(link("resource", &[("resource", name)]))
    }

    pub(crate) fn limit(limit: Limit) -> Self {
        limit.get().map_or_else(Self::none, |limit| Self::text(text::number(limit.into())))
    }

    pub(crate) fn rate(rate: Rate) -> Self {
        if rate.is_unlimited() { Self::none() } else { Self::text(rate.to_string()) }
    }

    pub(crate) fn job(id: JobId) -> Self {
        Self::text(format!("#{id}")).link(link("job", &[("id", &id.to_string())]))
    }

    pub(crate) fn link(self, link: String) -> Self {
        Self { link: Some(link), ..self }
    }

    /// Adds a line of small print.
    pub(crate) fn note(self, note: impl Into<Option<String>>) -> Self {
        Self { note: note.into().map(|note| text::visible(&note)), ..self }
    }

    fn bounded(self, is_exact: bool) -> Self {
        Self { hint: (!is_exact).then(|| "At least this. Counting stopped early.".to_owned()), ..self }
    }

    /// Only such text may be broken within a word, so that it takes no room from the ids and states beside it.
    fn is_long(&self) -> bool {
        self.text.split(' ').any(|word| word.chars().count() > 20)
    }

    fn is_full(&self) -> bool {
        self.percent == Some(100)
    }
}
