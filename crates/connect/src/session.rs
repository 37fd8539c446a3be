//! The settings that are the same for every host: who logs in, and how a dead peer is noticed.

use std::time::Duration;

use tokio_postgres::Config;
use tokio_postgres::config::ChannelBinding;

use super::{InvalidTarget, Settings};

/// Linux refuses larger values, which would make every connection fail.
const MAX_KEEPALIVE_SECONDS: i32 = 32_767;
const MAX_KEEPALIVE_COUNT: i32 = 127;

pub(super) fn config(settings: &Settings) -> Result<Config, InvalidTarget> {
    let mut config = Config::new();
    if let Some(user) = settings.get("user") {
        config.user(user);
    }
    if let Some(password) = settings.get("password") {
        config.password(password);
    }
    if let Some(database) = settings.get("dbname") {
        config.dbname(database);
    }
    // PgBouncer rejects most options, so none is ever added here.
    if let Some(options) = settings.get("options") {
        config.options(options);
    }
    let name = settings.get("application_name");
    let name = name.or(settings.get("fallback_application_name"));
    config.application_name(name.unwrap_or("evenkeel"));

    let bindings = [
        ("disable", ChannelBinding::Disable),
        ("prefer", ChannelBinding::Prefer),
        ("require", ChannelBinding::Require),
    ];
    if let Some(binding) = settings.choice("channel_binding", &bindings)? {
        config.channel_binding(binding);
    }
    detect_dead_peers(settings, &mut config)?;
    Ok(config)
}

pub(super) fn connect_timeout(settings: &Settings) -> Result<Option<Duration>, InvalidTarget> {
    let seconds = settings.number("connect_timeout", i32::MIN..=i32::MAX)?;
    Ok(positive(seconds.unwrap_or(10)).map(|seconds| Duration::from_secs(seconds.into())))
}

/// By default a silent peer is given up after a minute, whether or not data is on its way to it.
fn detect_dead_peers(settings: &Settings, config: &mut Config) -> Result<(), InvalidTarget> {
    let number = |key, default, max| {
        let number = settings.number(key, 0..=max)?;
        Ok::<_, InvalidTarget>(positive(number.unwrap_or(default)))
    };
    config.keepalives(number("keepalives", 1, i32::MAX)?.is_some());
    if let Some(seconds) = number("keepalives_idle", 30, MAX_KEEPALIVE_SECONDS)? {
        config.keepalives_idle(Duration::from_secs(seconds.into()));
    }
    if let Some(seconds) = number("keepalives_interval", 10, MAX_KEEPALIVE_SECONDS)? {
        config.keepalives_interval(Duration::from_secs(seconds.into()));
    }
    // This is what tokio-postgres calls `keepalives_count`.
    let retries = settings.number("keepalives_retries", 0..=MAX_KEEPALIVE_COUNT)?;
    if let Some(count) = number("keepalives_count", retries.unwrap_or(3), MAX_KEEPALIVE_COUNT)? {
        config.keepalives_retries(count);
    }
    if let Some(milliseconds) = number("tcp_user_timeout", 60_000, i32::MAX)? {
        config.tcp_user_timeout(Duration::from_millis(milliseconds.into()));
    }
    Ok(())
}

/// Zero turns a setting off, or leaves it to the operating system.
fn positive(number: i32) -> Option<u32> {
    u32::try_from(number).ok().filter(|&number| number > 0)
}
