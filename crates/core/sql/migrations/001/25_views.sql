-- For listing the tiers, and counting their members.
create index _tier_member_by_tier on evenkeel._tier_member (tier);

-- A row of `groups`.
create type evenkeel._group_info as (
    group_key text, tier text, scheduled bigint, ready bigint, running bigint, oldest_wait_seconds float8, demand bigint,
    lower_bounds text[], paused boolean, snoozed_until timestamptz, throttled_until timestamptz,
    concurrency int, concurrency_source text, declared_concurrency int,
    rate jsonb, rate_source text, declared_rate jsonb,
    weight int, weight_source text, declared_weight int
);
