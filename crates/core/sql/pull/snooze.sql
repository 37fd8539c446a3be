-- Lets a fetched job, or its whole group, wait, and gives its attempt back. False means that the claim is stale,
-- and that nothing was recorded.
create or replace function evenkeel.snooze(id bigint, claim bigint, delay interval, whole_group boolean default false)
returns boolean
language plpgsql as $$
begin
    perform evenkeel._refuse('snooze', coalesce(
        evenkeel._claim_fault(id, claim), case when delay is null then 'the delay is null' end));
    return evenkeel._finish_fetched(
        id, claim, case when whole_group then 'snoozed_group' else 'snoozed' end, null, evenkeel._capped_seconds(delay));
end $$;
