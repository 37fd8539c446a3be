-- Makes a fetched job dead, whatever attempts it has left. False means that the claim is stale, and that nothing
-- was recorded.
create or replace function evenkeel.give_up(id bigint, claim bigint, error text) returns boolean
language plpgsql as $$
begin
    perform evenkeel._refuse('give up', coalesce(
        evenkeel._claim_fault(id, claim), case when error is null then 'the error is null: say what went wrong' end));
    return evenkeel._finish_fetched(id, claim, 'gave_up', evenkeel._error_text(error), null);
end $$;
