-- Records that a fetched job's attempt failed. If it has more, it is retried after `retry_after` or else a backoff.
-- False means that the claim is stale, and that nothing was recorded.
create or replace function evenkeel.fail(id bigint, claim bigint, error text, retry_after interval default null)
returns boolean
language plpgsql as $$
begin
    perform evenkeel._refuse('fail', coalesce(
        evenkeel._claim_fault(id, claim), case when error is null then 'the error is null: say what went wrong' end));
    return evenkeel._finish_fetched(id, claim, 'failed', evenkeel._error_text(error), evenkeel._capped_seconds(retry_after));
end $$;
