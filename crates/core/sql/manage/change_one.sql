-- Applies an action to one job. Returns the state that it was in, or null if there is no such job, and whether
-- that changed it. This may wait for the job's row, because it holds no other.
create or replace function evenkeel._change_one(action text, job_id bigint, edit jsonb default null, out state text, out changed boolean)
language plpgsql as $$
begin
    changed := false;
    -- A job that moves on is gone from its table by the time that the lock is granted. The next read sees where it went.
    loop
        select j.state into state from evenkeel._job j where j.id between job_id and job_id order by j.id limit 1;
        -- The lock on a running job would hold up its worker's reports, so it is not taken in vain.
        if not found or (state = 'running' and action in ('retry', 'run_now', 'edit')) then
            return;
        end if;
        case state
            when 'scheduled', 'suspended' then
                perform from evenkeel._scheduled j where j.id = any(array[job_id]) for update;
            when 'ready' then
                perform from evenkeel._ready j where j.ctid = (select r.place from evenkeel._ready_row(job_id) r) for update;
            when 'running' then
                perform from evenkeel._running j where j.id = any(array[job_id]) for no key update;
            else
                perform from evenkeel._finished j where j.id = any(array[job_id]) for update;
        end case;
        exit when found;
    end loop;
    changed := evenkeel._change(action, array[job_id], edit) <> '{}';
    if action = 'edit' and not changed and state in ('scheduled', 'ready', 'suspended') then
        perform evenkeel._refuse('edit a job', case
            when state = 'suspended' and edit ?| '{run_at,delay_seconds}' then 'it is suspended, so what it waits for decides its time'
            else 'its sequence changes queue whole, and another of its jobs is running or locked. Try again, or pause its group first' end);
    end if;
end $$;
call evenkeel._pin_plans('evenkeel._change_one');
