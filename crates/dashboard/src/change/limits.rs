//! What the form of limits does. Each of its buttons also saves what is typed in the other rows.

use evenkeel_core::{ChangeLimits, Client, Rate};

use super::Done;
use crate::{
    fault::Fault,
    params::{Form, Params},
};

/// What a page's limits belong to. It exists, so a mistyped address creates nothing.
pub(super) struct Owner {
    change: ChangeLimits,
    rate: Rate,
    group_rate: Rate,
}

impl Owner {
    pub(super) async fn in_queue(client: &Client, name: &str, group: Option<&str>) -> Result<Self, Fault> {
        let handle = client.queue(name);
        let queue = handle.get().await?.ok_or_else(|| Fault::no_queue(name))?;
        let (change, rate) = match group.map(|key| handle.group(key)) {
            Some(group) => (group.change(), group.get().await?.rate()),
            None => (handle.change(), queue.rate()),
        };
        Ok(Self { change, rate: rate.get(), group_rate: queue.group_rate().get() })
    }

    pub(super) async fn in_resource(client: &Client, name: &str, key: Option<&str>) -> Result<Self, Fault> {
        let handle = client.resource(name);
        let resource = handle.get().await?.ok_or_else(|| Fault::no_resource(name))?;
        let (change, rate) = match key.map(|key| handle.key(key)) {
            Some(key) => (key.change(), key.get().await?.rate()),
            None => (handle.change(), resource.rate()),
        };
        Ok(Self { change, rate: rate.get(), group_rate: Rate::UNLIMITED })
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
        let is_clear = |row: &Params| row.get("action") == Some("clear");
        let mut rows =
            form.rows.iter().filter(|row| is_clear(row) || row.get("value").or(row.get("burst")).is_some()).peekable();
        rows.peek().ok_or_else(|| Fault::invalid("nothing is typed, so there is nothing to save"))?;
        rows.try_fold(self.change.clone(), |change, row| {
            let setting = row.require("setting")?;
            let change = if is_clear(row) { clear(change, setting) } else { self.set(change, setting, row) };
            let checked = change.and_then(|change| Ok(change.check().map(|()| change)?));
            checked.map_err(|fault| Fault { setting: Some(setting.to_owned()), ..fault })
        })
    }

    fn set(&self, change: ChangeLimits, setting: &str, row: &Params) -> Result<ChangeLimits, Fault> {
        let value = row.text("value");
        let limit = || value.parse::<evenkeel_core::Limit>();
        Ok(match setting {
            "concurrency" => change.concurrency(limit()?),
            "group-concurrency" => change.group_concurrency(limit()?),
            "max-waiting" => change.max_waiting(limit()?),
            "weight" => change.weight(number("weight", &value)?),
            "rate" => change.rate(rate(row, self.rate)?),
            "group-rate" => change.group_rate(rate(row, self.group_rate)?),
            _ => return Err(unknown(setting)),
        })
    }
}

fn clear(change: ChangeLimits, setting: &str) -> Result<ChangeLimits, Fault> {
    Ok(match setting {
        "concurrency" => change.clear_concurrency(),
        "group-concurrency" => change.clear_group_concurrency(),
        "max-waiting" => change.clear_max_waiting(),
        "weight" => change.clear_weight(),
        "rate" => change.clear_rate(),
        "group-rate" => change.clear_group_rate(),
        _ => return Err(unknown(setting)),
    })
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

fn unknown(setting: &str) -> Fault {
    Fault::invalid(format!("there is no such setting as {setting:?}"))
}
