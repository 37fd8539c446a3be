-- Applies an action to the next batch of jobs that match, as _find sees them. `stopping` counts those of the
-- changed ones that still run. `missed` names the jobs that were locked or on the move, for the caller to try again.
create or replace function evenkeel._change_batch(
    action text, filter evenkeel._filter, low bigint, high bigint, newest_first boolean, batch int, edit jsonb default null,
    out matched int, out changed int, out stopping int, out missed bigint[], out reached bigint
)
language plpgsql as $$
declare
    matched_ids bigint[];
    fitting_ids bigint[];
    rechecked record;
    changed_ids bigint[];
begin
    select evenkeel._changeable(action, f.ids), f.reached into matched_ids, reached
    from evenkeel._find(filter, low, high, newest_first, batch) f;
    fitting_ids := evenkeel._first_batch(matched_ids);
    matched := cardinality(fitting_ids);
    if fitting_ids <> matched_ids then
        reached := fitting_ids[matched];
    end if;

    filter.ids := evenkeel._hold(fitting_ids);
    missed := array(select unnest(fitting_ids) except select unnest(filter.ids));
    -- A job may have changed before it was locked: a dead one that was just retried must not be deleted as dead.
    rechecked := evenkeel._find(filter, low, high, newest_first, batch);
    -- One that has grown meanwhile may have pushed others out of the batch.
    missed := missed || array(
        select held.id from unnest(filter.ids) held(id)
        where case when newest_first then held.id < rechecked.reached else held.id > rechecked.reached end);
    changed_ids := evenkeel._change(action, rechecked.ids, edit);
    -- A job of their sequence was in the way.
    missed := missed || array(select unnest(rechecked.ids) where edit ? 'queue' except select unnest(changed_ids));
    changed := cardinality(changed_ids);
    stopping := (select count(*) from evenkeel._running r where r.id = any(changed_ids));
end $$;
call evenkeel._pin_plans('evenkeel._change_batch');
