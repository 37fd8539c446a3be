//! What the form of limits does. Each of its buttons also saves what is typed in the other rows.

use evenkeel_core::{
    ChangeLimits, Client, Limits, Rate,
    limit_kinds::{Amount, Unit},
};

use super::Done;
use crate::{
    fault::Fault,
    params::{Form, Params},
};

/// What a page's limits belong to. It exists, so a mistyped address creates nothing.
pub(super) struct Owner {
    change: ChangeLimits,
    limits: Limits,
}

impl Owner {
    pub(super) async fn in_queue(client: &Client, name: &str, group: Option<&str>) -> Result<Self, Fault> {
        let handle = client.queue(name);
        let queue = handle.outline().await?.ok_or_else(|| Fault::no_queue(name))?;
        Ok(match group.map(|key| handle.group(key)) {
            Some(group) => Self { change: group.change(), limits: group.get().await?.limits() },
            None => Self { change: handle.change(), limits: queue.limits() },
        })
    }

    pub(super) async fn in_resource(client: &Client, name: &str, key: Option<&str>) -> Result<Self, Fault> {
        let handle = client.resource(name);
        let resource = handle.get().await?.ok_or_else(|| Fault::no_resource(name))?;
        Ok(match key.map(|key| handle.key(key)) {
            Some(key) => Self { change: key.change(), limits: key.get().await?.limits() },
            None => Self { change: handle.change(), limits: resource.limits() },
        })
    }

    pub(super) async fn change(self, action: &str, form: &Form) -> Result<Done, Fault> {
        let change = self.change.clone();
        let (change, done) = match action {
            "pause" => (change.pause(), "paused"),
            "resume" => (change.resume(), "resumed"),
            "set" | "clear" => (self.settings(form)?, "saved"),
            _ => return Err(Fault::unknown_action(action)),
        };
        change.await?;
        Ok(Done::One(done))
    }

    fn settings(&self, form: &Form) -> Result<ChangeLimits, Fault> {
        let mut rows =
            form.rows.iter().filter(|row| is_clear(row) || row.get("value").or(row.get("burst")).is_some()).peekable();
        rows.peek().ok_or_else(|| Fault::invalid("nothing is typed, so there is nothing to save"))?;
        rows.try_fold(self.change.clone(), |change, row| {
            let setting = row.require("setting")?;
            self.apply(change, setting, row).map_err(|fault| Fault { setting: Some(setting.to_owned()), ..fault })
        })
    }

    fn apply(&self, change: ChangeLimits, setting: &str, row: &Params) -> Result<ChangeLimits, Fault> {
        let Some(&(term, in_effect)) = self.limits.iter().find(|(term, _)| term.flag() == setting) else {
            return Err(Fault::invalid(format!("there is no such setting as {setting:?}")));
        };
        let amount = match term.kind.about().unit {
            _ if is_clear(row) => None,
            Unit::Count => Some(Amount::Count(row.text("value").parse()?)),
            Unit::Rate => Some(Amount::Rate(rate(row, in_effect.get().rate())?)),
            Unit::Weight => Some(Amount::Weight(number("weight", &row.text("value"))?)),
        };
        let change = change.term(term, amount);
        Ok(change.check().map(|()| change)?)
    }
}

fn is_clear(row: &Params) -> bool {
    row.get("action") == Some("clear")
}

/// Of a rate and its burst, the one that is not typed stays as it is.
fn rate(row: &Params, in_effect: Rate) -> Result<Rate, Fault> {
    let rate = row.get("value").map_or(Ok(in_effect), str::parse)?;
    match (rate, row.get("burst")) {
        (Rate::UNLIMITED, Some(_)) => Err(Fault::invalid("an unlimited rate has no burst: leave that empty")),
        (_, Some(burst)) => Ok(rate.with_burst(number("burst", burst)?)),
        (_, None) => Ok(rate.given_burst().or(in_effect.given_burst()).map_or(rate, |burst| rate.with_burst(burst))),
    }
}

fn number(what: &str, typed: &str) -> Result<u32, Fault> {
    typed.trim().parse().map_err(|_| Fault::invalid(format!("{typed:?} is not a {what}: give a whole number from 1")))
}
