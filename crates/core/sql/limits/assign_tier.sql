-- Puts a group in a tier, on every queue, or with null in none.
create or replace function evenkeel.assign_tier(group_key text, tier text) returns void
language sql as $$
    select evenkeel.assign_tiers(array[group_key], array[tier])
$$;
