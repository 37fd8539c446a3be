-- A null here comes from the row of a fetch that got no job, and must not pass for a stale claim.
create or replace function evenkeel._claim_fault(id bigint, claim bigint) returns text
language sql immutable as $$
    select case when id is null or claim is null
        then 'the id or the claim is null: pass both from a fetched row whose status is ''job''' end
$$;
