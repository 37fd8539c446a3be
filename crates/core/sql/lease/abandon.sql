-- Undoes calls whose replies the worker never got. Such a call may have claimed jobs, or may yet try to.
-- The worker calls again until this is done.
create or replace procedure evenkeel._abandon(worker_id bigint, calls bigint[], out done boolean)
language plpgsql as $$
begin
    commit;
    set transaction isolation level read committed;
    update evenkeel._worker w
    set abandoned_call = greatest(w.abandoned_call, (select max(c.number) from unnest(calls) c(number)))
    where w.id = worker_id;
    commit and chain;

    perform evenkeel._commit_durably();
    select h.done into done from evenkeel._hand_back(worker_id, calls, 'interrupted') h;
    commit;
end $$;
