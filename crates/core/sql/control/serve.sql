-- Gives these groups their turns, in order, until `want` jobs are promised. Each is entitled to what it is `owed`, or else
-- to its weight for so many `rounds`. `reached` says how many groups had their turn or were passed over, and `hungry`
-- which could take more.
create or replace function evenkeel._serve(
    claimer evenkeel._claimer, q evenkeel._queue, streams bytea[], group_keys text[], heads tid[], owed int[], rounds int, want int,
    out ids bigint[], out reached int, out blocked int, out is_contended boolean, out due_at timestamptz,
    out hungry text[], out hungry_weight int, out debts evenkeel._debt[], out held_keys text[], out held_untils timestamptz[]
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
        select s.place, s.group_key as key, heads[s.place] as head, s.concurrency, s.rate, s.spent, s.held_until,
            coalesce(owed[s.place], s.weight) as entitled,
            case
                when heads[s.place] is null then 0
                when claimer.group_slots is null or s.group_key = '' then s.room
                else least(s.room, greatest(claimer.group_slots - (
                    select count(*)::int from evenkeel._running r
                    where r.group_key = s.group_key and r.queue_id = q.id and r.worker_id = claimer.worker_id), 0))
            end as room
        from evenkeel._standings(q, group_keys, now) s
        order by s.place
    ), turns as (
        select c.*, least(c.room, c.entitled * rounds) as wish,
            want - sum(least(c.room, c.entitled * rounds)) over (order by c.place rows unbounded preceding) as left_after
        from candidates c
    )
    select count(*), count(*) filter (where t.quota = 0), max(t.quota), sum(t.quota),
        array_agg(t.key) filter (where t.quota > 0), array_agg(t.head) filter (where t.quota > 0),
        array_agg(t.quota) filter (where t.quota > 0), count(t.rate) > 0,
        array_agg(t.rate) filter (where t.quota > 0), array_agg(t.spent) filter (where t.quota > 0),
        array_agg(t.key) filter (where t.room > t.quota), sum(t.entitled) filter (where t.room > t.quota),
        array_agg((t.key, t.entitled - t.quota, t.concurrency)::evenkeel._debt) filter (
            where t.entitled > t.quota and (t.entitled > 1 or owed is not null) and t.held_until is null and t.head is not null),
        array_agg(t.key) filter (where t.held_until is not null), array_agg(t.held_until) filter (where t.held_until is not null)
    into reached, blocked, most, promised, keys, heads, quotas, has_rates, rates, spent, hungry, hungry_weight, debts, held_keys, held_untils
    from (select t.*, (t.wish + least(t.left_after, 0))::int as quota from turns t where t.wish + t.left_after > 0 offset 0) t;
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
