-- As _take_turns, for a queue whose groups may have tiers, rates, weights, pauses or snoozes.
--
-- A turn is as many starts as the group's weight. What it cannot take at once, for want of slots or of room, it is
-- owed until its next turn, and owed starts go first. So weights hold when slots come free one at a time.
create or replace function evenkeel._take_controlled_turns(
    claimer evenkeel._claimer, streams bytea[], inout next_key text, inout horizon bigint,
    inout debts evenkeel._debt[], among text[], want int,
    out ids bigint[], out blocked int, out is_contended boolean, out due_at timestamptz
)
language plpgsql as $$
#variable_conflict use_variable
declare
    most_debts constant int := 1024;
    q evenkeel._queue := (select stored from evenkeel._queue stored where stored.id = claimer.queue_id);
    has_parked boolean := exists (select from evenkeel._parked p where p.queue_id = claimer.queue_id);
    all_streams bytea[] := streams;
    woken text[];
    payable evenkeel._debt[];
    -- What was still wanted when the current round began, if it began in this claim.
    want_at_round int;
    most int;
    owed record;
    seen record;
    served record;
    heads tid[];
    hungry text[];
    hungry_weight int;
    rounds int := 1;
    held_keys text[];
    held_untils timestamptz[];
begin
    blocked := 0;
    if want = 0 then
        return;
    end if;
    if has_parked then
        all_streams := streams || array(select evenkeel._parked_stream(s.stream) from unnest(streams) s(stream));
        woken := evenkeel._wake(q.id, streams);
        among := case when among is not null then among || woken end;
    end if;
    if debts is not null then
        select * into payable, debts from evenkeel._sort_debts(q.id, debts);
    end if;

    while want > 0 loop
        -- Looking further ahead after each blocked group keeps the number of passes small.
        most := want + blocked;
        if payable <> '{}' then
            select array_agg(d.group_key) as group_keys, array_agg(d.starts) as starts into owed from unnest(payable[:most]) d;
            heads := evenkeel._heads(streams, all_streams, owed.group_keys, null, null);
            served := evenkeel._serve(claimer, q, all_streams, owed.group_keys, heads, owed.starts, 1, want);
            payable := payable[served.reached + 1:];
        else
            if next_key = '' then
                exit when want = want_at_round or hungry = '{}';
                -- After a whole round only the hungry can have more, and with slots to spare they take several rounds at once.
                among := coalesce(hungry, among);
                rounds := greatest(want / hungry_weight, 1);
                want_at_round := want;
                horizon := null;
                hungry := '{}';
                hungry_weight := 0;
            end if;
            seen := evenkeel._next_groups(q.id, streams, has_parked, among, next_key, most);
            if seen.group_keys is null then
                next_key := '';
                continue;
            end if;

            heads := evenkeel._heads(
                streams, all_streams, seen.group_keys, seen.heads, case when has_parked or seen.newest > horizon then horizon end);
            served := evenkeel._serve(claimer, q, all_streams, seen.group_keys, heads, null, rounds, want);
            if hungry is not null then
                hungry := hungry || served.hungry;
                hungry_weight := hungry_weight + coalesce(served.hungry_weight, 0);
            end if;
            -- A new turn replaces what was left of the last.
            if debts <> '{}' then
                debts := array(select d from unnest(debts) d where d.group_key not between next_key and seen.group_keys[served.reached]);
            end if;
            next_key := case when served.reached < cardinality(seen.group_keys) or served.reached = most
                then seen.group_keys[served.reached] || chr(1) else '' end;
        end if;

        ids := ids || served.ids;
        debts := debts || served.debts;
        want := want - coalesce(cardinality(served.ids), 0);
        blocked := blocked + served.blocked;
        is_contended := is_contended or served.is_contended;
        due_at := coalesce(due_at, served.due_at);
        held_keys := held_keys || served.held_keys;
        held_untils := held_untils || served.held_untils;
    end loop;

    -- With slots left over, nobody was kept waiting for one.
    debts := case when want = 0 then nullif((payable || debts)[:most_debts], '{}') end;
    if held_keys is not null then
        -- A few held groups cost less to hop over than to park. Parking a crowd costs a claim about what hopping did.
        perform evenkeel._park(q.id, streams, held_keys, held_untils,
            case when blocked >= 32 then least(greatest(2 * cardinality(held_keys), 256), 4096) else 0 end);
    end if;
    if has_parked or held_keys is not null then
        due_at := least(due_at, evenkeel._next_wake(q.id, streams));
    end if;
end $$;
