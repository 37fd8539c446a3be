-- Stores a JSON array of rows of _kind. The caller holds the declarers' lock.
create or replace function evenkeel._declare_kinds(kinds json) returns void
language sql as $$
    insert into evenkeel._kind as k
    select * from json_populate_recordset(null::evenkeel._kind, kinds)
    on conflict (queue, kind) do update set
        max_attempts = excluded.max_attempts, hold_sequence = excluded.hold_sequence, at_most_once = excluded.at_most_once,
        on_dead_queue = excluded.on_dead_queue, on_dead_kind = excluded.on_dead_kind, on_dead_priority = excluded.on_dead_priority,
        names = excluded.names
    where k is distinct from excluded
$$;
