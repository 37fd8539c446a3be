-- Stops a group while it is erased, and deletes its settings, unique keys and schedules.
--
-- An erasure stops its group with a snooze in every queue, which it renews while it works. So the stop of an erasure that
-- was interrupted ends by itself. A further row of _snooze, for the queue id 0, is the stop as such: a queue that gets its
-- first row copies it, and schedules look for it.

-- Stops the group for a minute, unless it was stopped or renewed in the last 10 s. If that began the stop, returns the
-- ids of the queues, in which a claim may still be under way.
create or replace function evenkeel._stop_group(group_key text) returns int[]
language plpgsql as $$
#variable_conflict use_variable
declare
    stopped_until timestamptz := (select stop.until from evenkeel._group_stop(group_key) stop);
    until timestamptz := clock_timestamp() + interval '1 minute';
    queue_ids int[];
begin
    if stopped_until > until - interval '10 seconds' then
        return '{}';
    end if;
    -- A queue that is being created would neither be seen here, nor see the stop.
    perform pg_advisory_xact_lock('evenkeel._snooze'::regclass::oid::int, 0);
    queue_ids := array(select q.id from evenkeel._queue q where not q.is_resource order by q.id);
    insert into evenkeel._snooze select q.id, group_key, until from unnest(queue_ids || 0) q(id);
    return case when stopped_until is null then queue_ids else '{}' end;
end $$;

-- One row while the group is stopped.
create or replace function evenkeel._group_stop(group_key text) returns table (until timestamptz)
language sql stable as $$
    select latest.until from (
        -- A plain `max` would invite the index by time.
        select max(s.until) filter (where s.until > statement_timestamp()) from evenkeel._snooze s where s.queue_id = 0 and s.group_key = $1
    ) latest(until)
    where latest.until is not null
$$;

-- Extends every stop to a queue whose row the caller has just created. A resource has none: other groups may use that key.
create or replace function evenkeel._inherit_stops(queue_id int) returns void
language plpgsql as $$
begin
    perform pg_advisory_xact_lock_shared('evenkeel._snooze'::regclass::oid::int, 0);
    insert into evenkeel._snooze select _inherit_stops.queue_id, s.group_key, s.until from evenkeel._snooze s
    where s.queue_id = 0 and not (select q.is_resource from evenkeel._queue q where q.id = _inherit_stops.queue_id);
end $$;

-- Ends the group's stop, and its other snoozes and its holds too. This takes no queue's lock, since it lets nothing start too soon.
-- Lanes that are asleep are for _erase_settings to wake.
create or replace function evenkeel._lift_stop(group_key text) returns void
language plpgsql as $$
#variable_conflict use_variable
begin
    perform pg_advisory_xact_lock('evenkeel._snooze'::regclass::oid::int, 0);
    delete from evenkeel._snooze s
    where s.queue_id = any(array(select q.id from evenkeel._queue q where not q.is_resource order by q.id) || 0) and s.group_key = group_key;
    perform evenkeel._release_holds(group_key, null);
    perform evenkeel._announce(q.name) from evenkeel._queue q where not q.is_resource order by q.id;
end $$;

-- Deletes all that is kept of a group in one queue, but its jobs.
create or replace function evenkeel._erase_settings(queue text, group_key text) returns void
language plpgsql as $$
#variable_conflict use_variable
declare
    queue_id int := evenkeel._lock_limits(queue);
    book bigint := (select q.book from evenkeel._queue q where q.id = queue_id);
begin
    -- A row of nulls clears every setting.
    perform evenkeel._set_limits(queue, 'group', group_key, to_jsonb(jsonb_populate_record(null::evenkeel._limit, '{}')));
    delete from evenkeel._bucket b where b.queue_id = queue_id and b.group_key = group_key;

    update evenkeel._mail m set
        arrivals = array(select l from unnest(m.arrivals) l where l.group_key <> group_key or exists (select from evenkeel._first_in(l.lane))),
        receipts = array(select j from unnest(m.receipts) j where j.group_key <> group_key)
    where m.queue = queue and evenkeel._is_mail_of(m, group_key);
    perform evenkeel._close_dry_accounts(book,
        array(select a.place from evenkeel._accounts_of(book, array[group_key]) a),
        array(select f.ctid from evenkeel._flow f where f.book = book and f.group_key = group_key));
    delete from evenkeel._account a where a.book = book and a.group_key = group_key and a.has_jobs::int = 0;
    -- A group that still has jobs begins anew in the ring.
    update evenkeel._account a set vtime = null, mean = null, weight = 1, wake_at = null where a.book = book and a.group_key = group_key;
    perform evenkeel._delete_idle_waiters(array(select w.ctid from evenkeel._waiter w where w.group_key = group_key));
end $$;

create or replace function evenkeel._is_mail_of(mail evenkeel._mail, group_key text) returns boolean
language sql stable as $$
    select $2 in (select l.group_key from unnest(mail.arrivals) l union all select j.group_key from unnest(mail.receipts) j)
$$;

-- Deletes a batch of a group's unique keys, of each kind, and returns how many. A key for a period outlives its job.
create or replace function evenkeel._erase_keys(group_key text, batch int) returns int
language plpgsql as $$
declare
    erased int;
begin
    with recursive kinds(name) as (
        select ''::bytea
        union all
        select following.name from kinds, lateral (
            select substr(u.key, 1, position(decode('00', 'hex') in u.key) - 1) as name from evenkeel._unique u
            where u.key > kinds.name || decode('01', 'hex') order by u.key limit 1
        ) following
    )
    delete from evenkeel._unique doomed
    where doomed.key = any(array(
        select first.key
        from kinds, evenkeel._scoped_key(convert_from(kinds.name, 'UTF8'), group_key, '') scope(prefix), lateral (
            select u.key from evenkeel._unique u
            where u.key between scope.prefix and scope.prefix || decode('ff', 'hex') order by u.key limit batch
        ) first));
    get diagnostics erased = row_count;
    return erased;
end $$;

-- Deletes a batch of a group's schedules, in all queues, and returns how many. A declared one comes back only
-- when a worker declares it anew.
create or replace function evenkeel._erase_schedules(group_key text, batch int) returns int
language plpgsql as $$
#variable_conflict use_variable
declare
    of_group jsonb := jsonb_build_object('group_key', nullif(group_key, ''));
    erased int;
begin
    perform evenkeel._lock_declarers();
    update evenkeel._declarer d
    set schedules = jsonb_path_query_array(d.schedules, '$[*] ? (@.group_key != $group_key)', of_group)
    where d.schedules @> jsonb_build_array(of_group);

    -- By name, because a tick that this waits for moves the row.
    delete from evenkeel._schedule s
    using (
        select first.name, first.declared,
            sum(octet_length(first.payload)) over (order by first.name, first.declared rows unbounded preceding exclude current row)
                as bytes_before
        from evenkeel._schedule first
        where first.group_key = nullif(group_key, '') order by first.name, first.declared limit batch
    ) doomed
    where s.group_key = group_key and s.name = doomed.name and s.declared = doomed.declared
        and coalesce(doomed.bytes_before, 0) < evenkeel._batch_bytes();
    get diagnostics erased = row_count;
    return erased;
end $$;
