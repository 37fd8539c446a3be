-- Deletes rows of _parked whose groups have no ready job left. Claims do that for the lanes that they wake, so this is for
-- those that never wake or that nobody serves. A sample of a few pages bounds its cost, however many groups are held.
create or replace function evenkeel._forget_dry_lanes() returns void
language plpgsql as $$
declare
    pages float8 := pg_relation_size('evenkeel._parked') / current_setting('block_size')::float8;
    dry record;
begin
    for dry in
        select p.queue_id, array_agg(p.ctid) as places from evenkeel._parked p tablesample system (800 / greatest(pages, 8))
        where evenkeel._is_dry(p.stream, p.group_key)
        group by p.queue_id
    loop
        -- A claim may have parked a job since.
        if pg_try_advisory_xact_lock(evenkeel.lock_class(), dry.queue_id) then
            delete from evenkeel._parked p
            where p.ctid = any(dry.places) and evenkeel._is_dry(p.stream, p.group_key);
        end if;
    end loop;
end $$;
