-- As _take_turns, for a queue whose groups may have tiers, rates, weights, pauses or snoozes.
--
-- A turn is as many starts as the group's weight. What it cannot take at once, for want of slots or of room, it is
-- owed until its next turn, and owed starts go first. So weights hold when slots come free one at a time.
create or replace function evenkeel._take_controlled_turns(
    claimer evenkeel._claimer, streams bytea[], inout next_key text, inout horizon bigint,
    inout owed_keys text[], inout owed_starts int[], among text[], want int,
    out ids bigint[], out blocked int, out is_contended boolean, out due_at timestamptz
)
language plpgsql as $$
#variable_conflict use_variable
declare
    most_owed constant int := 1024;
    q evenkeel._queue := (select stored from evenkeel._queue stored where stored.id = claimer.queue_id);
    has_parked boolean := exists (select from evenkeel._parked p where p.queue_id = claimer.queue_id);
    all_streams bytea[] := streams;
    woken text[];
    owed_unseen int := coalesce(cardinality(owed_keys), 0);
    -- What was still wanted when the current round began, if it began in this claim.
    want_at_round int;
    most int;
    seen record;
    served record;
    hungry text[];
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

    while want > 0 loop
        -- Looking further ahead after each blocked group keeps the number of passes small.
        most := want + blocked;
        if owed_unseen > 0 then
            most := least(most, owed_unseen);
            served := evenkeel._serve(claimer, q, all_streams, has_parked, owed_keys[:most], null, owed_starts[:most], null, false, want);
            owed_keys := owed_keys[served.reached + 1:] || served.owed_keys;
            owed_starts := owed_starts[served.reached + 1:] || served.owed_starts;
            owed_unseen := owed_unseen - served.reached;
        else
            if next_key = '' then
                exit when want = want_at_round or hungry = '{}';
                among := coalesce(hungry, among);
                want_at_round := want;
                horizon := null;
                hungry := '{}';
            end if;
            seen := evenkeel._next_groups(q.id, streams, has_parked, among, next_key, most);
            if seen.group_keys is null then
                next_key := '';
                continue;
            end if;

            served := evenkeel._serve(
                claimer, q, all_streams, has_parked, seen.group_keys, seen.heads, null,
                case when has_parked or seen.newest > horizon then horizon end,
                next_key = '' and cardinality(seen.group_keys) < most, want);
            if hungry is not null then
                hungry := hungry || served.hungry;
            end if;
            if owed_keys <> '{}' then
                select array_agg(o.key), array_agg(o.starts) into owed_keys, owed_starts
                from unnest(owed_keys, owed_starts) o(key, starts)
                where o.key collate "C" not between next_key and seen.group_keys[served.reached];
            end if;
            owed_keys := (owed_keys || served.owed_keys)[:most_owed];
            owed_starts := (owed_starts || served.owed_starts)[:most_owed];
            next_key := case when served.reached < cardinality(seen.group_keys) or served.reached = most
                then seen.group_keys[served.reached] || chr(1) else '' end;
        end if;

        ids := ids || served.ids;
        want := want - coalesce(cardinality(served.ids), 0);
        blocked := blocked + served.blocked;
        is_contended := is_contended or served.is_contended;
        due_at := coalesce(due_at, served.due_at);
        held_keys := held_keys || served.held_keys;
        held_untils := held_untils || served.held_untils;
    end loop;

    -- With slots left over, nobody was kept waiting for one.
    if want > 0 or owed_keys = '{}' then
        owed_keys := null;
        owed_starts := null;
    end if;
    if held_keys is not null then
        -- A few held groups cost less to hop over than to park. Parking a crowd costs a claim about what hopping did.
        perform evenkeel._park(q.id, streams, held_keys, held_untils,
            case when blocked >= 32 then least(greatest(2 * cardinality(held_keys), 256), 4096) else 0 end);
    end if;
    if has_parked or held_keys is not null then
        due_at := least(due_at, evenkeel._next_wake(q.id, streams));
    end if;
end $$;
