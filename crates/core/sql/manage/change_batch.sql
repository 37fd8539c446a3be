-- Applies an action to the next batch of jobs that match, as _find sees them. `stopping` counts those of the
-- changed ones that still run. `missed` names the jobs that were locked or on the move, for the caller to try again.
create or replace function evenkeel._change_batch(
    action text, filter evenkeel._filter, low bigint, high bigint, newest_first boolean, batch int,
    out matched int, out changed int, out stopping int, out missed bigint[], out reached bigint
)
language plpgsql as $$
declare
    matched_ids bigint[];
    changed_ids bigint[];
begin
    select evenkeel._changeable(action, f.ids), f.reached into matched_ids, reached
    from evenkeel._find(filter, low, high, newest_first, batch) f;
    matched := cardinality(matched_ids);

    filter.ids := evenkeel._hold(matched_ids);
    missed := array(select unnest(matched_ids) except select unnest(filter.ids));
    -- A job may have changed before it was locked: a dead one that was just retried must not be deleted as dead.
    changed_ids := evenkeel._change(action, (evenkeel._find(filter, low, high, newest_first, batch)).ids);
    changed := cardinality(changed_ids);
    stopping := (select count(*) from evenkeel._running r where r.id = any(changed_ids));
end $$;
call evenkeel._pin_plans('evenkeel._change_batch');
