-- The groups that have running jobs that fill their limit, or have ready jobs and a limit of 0.
create or replace function evenkeel._groups_at_limit(
    q evenkeel._queue, streams bytea[], now timestamptz, out keys text[], out is_exact boolean
)
language plpgsql stable as $$
#variable_conflict use_variable
declare
    most_settings constant int := 10000;
    most_groups constant int := 2000;
    -- Groups that may have a limit of 0.
    stopped text[];
    swept text[];
    group_keys text[];
begin
    select array_agg(l.name) filter (where l.concurrency = 0), count(*) <= most_settings into stopped, is_exact
    from (
        select l.name, l.concurrency from evenkeel._limit l where l.queue_id = q.id and l.scope = 'group'
        order by l.name limit most_settings + 1
    ) l;
    if 0 = any(q.tier_concurrencies) then
        select s.group_keys into swept from evenkeel._sweep(streams, chr(1), most_groups + 1) s;
        is_exact := is_exact and coalesce(cardinality(swept), 0) <= most_groups;
    end if;

    group_keys := array(
        select r.group_key from evenkeel._running r where r.queue_id = q.id
        union select unnest(swept)
        union select g.key from unnest(stopped) g(key)
            where (
                select true from unnest(streams) s(stream), lateral (
                    select from evenkeel._ready j
                    where j.lane between evenkeel._lane(s.stream, g.key) and evenkeel._past_lane(s.stream, g.key) order by j.lane limit 1
                ) j limit 1));
    keys := '{}';
    if group_keys <> '{}' then
        keys := array(
            select s.group_key from evenkeel._standings(q, group_keys, now) s where s.running >= s.concurrency order by s.group_key collate "C");
    end if;
end $$;
