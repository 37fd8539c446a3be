-- Ends the lease of a worker whose handlers have all stopped and been reported. Any job that is still in
-- its name came from an abandoned call. The worker calls again until this is done.
create or replace procedure evenkeel._leave(worker_id bigint, out done boolean)
language plpgsql as $$
begin
    commit;
    set transaction isolation level read committed;
    update evenkeel._worker w set abandoned_call = 9223372036854775807 where w.id = worker_id;
    commit and chain;

    select h.done into done from evenkeel._hand_back(worker_id, null, 'interrupted') h;
    if done then
        -- Slots that it freed last are now for others to fill.
        perform evenkeel._announce(q.name)
        from evenkeel._worker w join evenkeel._queue q on q.id = any(w.queue_ids)
        where w.id = worker_id;
        delete from evenkeel._worker w where w.id = worker_id;
    end if;
    commit;
end $$;
