-- Changes a queue's or a resource's live settings. `edits` is an array of objects, each with a `scope` and a `name`, the `columns` that
-- _set_limits takes, and perhaps `snooze_seconds`.
create or replace function evenkeel._change_limits(queue text, edits jsonb) returns void
language plpgsql as $$
declare
    edit record;
begin
    for edit in
        select * from jsonb_to_recordset(edits) e(scope evenkeel._scope, name text, columns jsonb, snooze_seconds float8)
    loop
        if edit.columns <> '{}' then
            perform evenkeel._set_limits(queue, edit.scope, edit.name, edit.columns);
        end if;
        if edit.snooze_seconds is not null then
            perform evenkeel._snooze_group(queue, edit.name, edit.snooze_seconds);
        end if;
    end loop;
end $$;

-- Has _change_limits called as the caller's transaction commits. A change holds the queue's lock until then, so one that
-- was made at once would stop every claim for as long as the transaction stays open.
create or replace function evenkeel._change_limits_at_commit(queue text, edits jsonb) returns void
language plpgsql as $$
begin
    perform evenkeel._require_read_committed('a change of limits');
    insert into evenkeel._limit_change (queue, edits) values ($1, $2);
end $$;

-- The first call makes all of the transaction's changes, which are the only rows that it can see.
create or replace function evenkeel._make_limit_changes() returns trigger
language plpgsql as $$
declare
    changes evenkeel._limit_change[];
    queues text[];
begin
    with taken as (delete from evenkeel._limit_change c returning c)
    select array_agg(t.c order by (t.c).id), array_agg(distinct (t.c).queue) into changes, queues from taken t;

    -- Rows and locks are taken in the order of a claim, whatever that of the calls, so two commits cannot deadlock.
    perform evenkeel._queue_id(q.name) from unnest(queues) q(name);
    perform evenkeel._lock_limits(q.name) from evenkeel._queue q where q.name = any(queues) order by q.is_resource, q.id;
    perform evenkeel._change_limits(c.queue, c.edits) from unnest(changes) c;
    return null;
end $$;

drop trigger if exists make_at_commit on evenkeel._limit_change;
create constraint trigger make_at_commit after insert on evenkeel._limit_change
    deferrable initially deferred for each row execute function evenkeel._make_limit_changes();
-- Also in a session that has turned triggers off for a bulk load.
alter table evenkeel._limit_change enable always trigger make_at_commit;
