-- Stores as waiting a job whose row the caller has deleted, and which `was` in another queue, group or sequence, or had
-- another payload or time. In a new sequence it takes the place that its id gives it.
create or replace function evenkeel._requeue(was evenkeel._scheduled, job evenkeel._scheduled, notify boolean) returns void
language plpgsql as $$
#variable_conflict use_variable
declare
    now timestamptz := clock_timestamp();
    old_sequence bytea := evenkeel._sequence_of(was.queue, was.group_key, was.options);
    changes_sequence boolean := old_sequence is distinct from evenkeel._sequence_of(job.queue, job.group_key, job.options);
    behind boolean;
begin
    if changes_sequence and old_sequence is not null then
        delete from evenkeel._sequence s where s.ctid = (select member.place from evenkeel._sequence_member(old_sequence, job.id) member);
        insert into evenkeel._note (queue, news, sequence) values (was.queue, 'left_sequence', old_sequence);
        perform evenkeel._announce(was.queue) where notify;
    end if;
    if job.options ? 'sequence_key' and (changes_sequence or job.run_at <= now) then
        behind := (evenkeel._join_sequences(array[job.id], array[job.queue], array[job.group_key], array[job.options]))[1];
    end if;

    if job.run_at <= now then
        insert into evenkeel._ready select evenkeel._ready_lane(job.queue, job.kind, job.group_key, behind, job.options), job.*;
        perform evenkeel._announce(job.queue) where notify;
    else
        insert into evenkeel._scheduled select job.*;
        -- Upkeep already watches a job that was scheduled in this queue.
        perform evenkeel._announce_due(job.queue, job.run_at) where notify and (was.run_at <= now or was.queue <> job.queue);
    end if;
end $$;
