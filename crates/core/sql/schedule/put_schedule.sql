-- Stores a valid definition. A schedule whose timing is unchanged keeps its place, so that setting it again
-- neither repeats a tick nor puts one off. Any other begins at `start`, with its first tick if that is known.
create or replace function evenkeel._put_schedule(definition jsonb, declarers bigint[], start timestamptz, first_tick timestamptz)
returns void
language plpgsql as $$
begin
    insert into evenkeel._schedule as s (
        group_key, name, declared, declared_by, cron, time_zone, every_ms, missed_ticks, overlap,
        queue, kind, priority, delay_seconds, options, payload, settled_until, due_at)
    select d.group_key, d.name, declarers is not null, declarers, d.cron, d.time_zone, d.every_ms, d.missed_ticks, d.overlap,
        d.queue, d.kind, coalesce(d.priority, 0), d.delay_seconds, d.options::jsonb, d.payload, start, coalesce(first_tick, start)
    from jsonb_to_record(definition) d(
        group_key text, name text, cron text, time_zone text, every_ms bigint, missed_ticks text, overlap text,
        queue text, kind text, priority smallint, delay_seconds float8, options text, payload text)
    on conflict (group_key, name, declared) do update set
        declared_by = excluded.declared_by, cron = excluded.cron, time_zone = excluded.time_zone, every_ms = excluded.every_ms,
        missed_ticks = excluded.missed_ticks, overlap = excluded.overlap, queue = excluded.queue, kind = excluded.kind,
        priority = excluded.priority, delay_seconds = excluded.delay_seconds, options = excluded.options,
        payload = excluded.payload, error = null,
        (settled_until, due_at) = (
            select
                -- The old timing may have ticked since `start` was read.
                case when is_changed then greatest(excluded.settled_until, s.settled_until) else s.settled_until end,
                case when is_changed then excluded.due_at
                    when s.error is not null or s.declared_by = '{}' then s.settled_until
                    else s.due_at end
            from (values (
                (s.cron, s.time_zone, s.every_ms) is distinct from (excluded.cron, excluded.time_zone, excluded.every_ms)
            )) timing(is_changed));
end $$;
