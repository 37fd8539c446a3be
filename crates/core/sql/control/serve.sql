-- Gives these groups their turns, in order, until `want` jobs are promised. Each is entitled to what it is `owed`, or
-- else to its weight, several times over if this is a whole round with slots to spare. `reached` says how many
-- groups had their turn or were passed over, and `hungry` which could take more.
create or replace function evenkeel._serve(
    claimer evenkeel._claimer, q evenkeel._queue, streams bytea[], has_parked boolean,
    group_keys text[], heads tid[], owed int[], horizon bigint, is_whole_round boolean, want int,
    out ids bigint[], out reached int, out blocked int, out is_contended boolean, out due_at timestamptz, out hungry text[],
    out owed_keys text[], out owed_starts int[], out held_keys text[], out held_untils timestamptz[]
)
language plpgsql as $$
#variable_conflict use_variable
declare
    now timestamptz := clock_timestamp();
    keys text[];
    quotas int[];
    rates evenkeel._rate[];
    spent float8[];
    has_rates boolean;
    most int;
    promised int;
    started record;
    charged record;
begin
    with candidates as (
        select g.key, job.head, s.rate, s.spent, s.held_until, coalesce(g.owed, s.weight) as entitled,
            job.head is not null and s.held_until is null and job.is_in_round as may_take_turn,
            least(s.room, case when claimer.group_slots is not null and g.key <> '' then greatest(claimer.group_slots - (
                select count(*)::int from evenkeel._running r
                where r.group_key = g.key and r.queue_id = q.id and r.worker_id = claimer.worker_id
            ), 0) end) as room
        from unnest(group_keys, heads, owed) g(key, head, owed),
            evenkeel._head(streams, has_parked, g.key, g.head, horizon) job, evenkeel._standing(q, g.key, now) s
        offset 0
    ), wishes as (
        select c.*, case when c.may_take_turn then least(c.room, c.entitled * case when is_whole_round
            then greatest(want / sum(c.entitled) filter (where c.may_take_turn and c.room > 0) over (), 1) else 1 end) else 0 end as wish
        from candidates c
    ), turns as (
        select w.*, want + w.wish - sum(w.wish::int) over (rows unbounded preceding) as unpromised from wishes w
    )
    select count(*), count(*) filter (where t.head is not null and t.quota = 0), max(t.quota), sum(t.quota),
        array_agg(t.key) filter (where t.quota > 0), array_agg(t.head) filter (where t.quota > 0),
        array_agg(t.quota) filter (where t.quota > 0), bool_or((t.rate).claims is not null) filter (where t.quota > 0),
        array_agg(t.rate) filter (where t.quota > 0), array_agg(t.spent) filter (where t.quota > 0),
        array_agg(t.key) filter (where t.quota > 0 and t.room > t.quota),
        array_agg(t.key) filter (where t.is_owed), array_agg(t.entitled - t.quota) filter (where t.is_owed),
        array_agg(t.key) filter (where t.is_held), array_agg(t.held_until) filter (where t.is_held)
    into reached, blocked, most, promised, keys, heads, quotas, has_rates, rates, spent, hungry,
        owed_keys, owed_starts, held_keys, held_untils
    from (
        select t.*, least(t.wish, t.unpromised)::int as quota, t.head is not null and t.held_until is not null as is_held,
            t.may_take_turn and t.entitled > least(t.wish, t.unpromised) and (t.entitled > 1 or owed is not null) as is_owed
        from turns t where t.unpromised > 0 offset 0
    ) t;
    if keys is null then
        return;
    end if;

    is_contended := true;
    started := evenkeel._start(claimer, streams, keys, heads, quotas, most);
    ids := started.ids;
    due_at := started.due_at;
    if ids is not null and has_rates then
        if cardinality(ids) < promised then
            quotas := array(select cardinality(array_positions(started.groups, g.key)) from unnest(keys) g(key));
        end if;
        charged := evenkeel._charge(q.id, keys, rates, spent, quotas, now);
        held_keys := held_keys || charged.held_keys;
        held_untils := held_untils || charged.held_untils;
    end if;
end $$;
