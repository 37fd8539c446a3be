-- Gives groups their turns in key order, from next_key on, until `want` jobs have started or no group has more.
-- This is for a queue whose groups have nothing but limits. `among` narrows it to those groups.
-- Returns where the round then stands. It is contended if a group had its turn, even if no job could be taken.
create or replace function evenkeel._take_turns(
    claimer evenkeel._claimer, streams bytea[], group_limit int, has_groups boolean, inout next_key text, inout horizon bigint,
    among text[], want int,
    out ids bigint[], out blocked int, out is_contended boolean, out due_at timestamptz, out debts evenkeel._debt[]
)
language plpgsql as $$
declare
    -- What was still wanted when the current round began, if it began in this claim.
    want_at_round int;
    turn record;
    turns int;
    share int;
    started record;
    jobs int;
begin
    blocked := 0;
    while want > 0 loop
        if next_key = '' then
            exit when want = want_at_round;
            want_at_round := want;
            horizon := null;
        end if;

        turn := evenkeel._turns(claimer.queue_id, streams, group_limit, has_groups, next_key, horizon, among, want);
        blocked := blocked + turn.blocked;
        turns := cardinality(turn.group_keys);

        jobs := 0;
        if turns > 0 then
            is_contended := true;
            -- With the whole round in view and slots to spare, several rounds are taken at once.
            share := case when next_key = '' and 1 < any(turn.rooms) then want / turns else 1 end;
            started := evenkeel._start(claimer, streams, turn.group_keys, turn.heads, turn.rooms, share);
            ids := ids || started.ids;
            due_at := coalesce(due_at, started.due_at);
            jobs := coalesce(cardinality(started.ids), 0);
        end if;

        if turns = want then
            -- The round was cut short. No key lies between a key and that key followed by chr(1).
            next_key := turn.group_keys[turns] || chr(1);
        elsif next_key <> '' then
            next_key := '';
        else
            -- A whole round is done. Only groups that took their full share can have more.
            exit when turns = 0 or jobs < share or not share < any(turn.rooms);
            among := array(select g.key from unnest(turn.group_keys, turn.rooms) g(key, room) where g.room > share);
        end if;
        want := want - jobs;
    end loop;
end $$;
