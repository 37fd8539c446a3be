-- Sets aside the picked jobs that are past their deadline, not first in their sequence, or a second suspect, and picks
-- others in their place. Returns those that may start. Enqueue and upkeep keep nearly all such jobs from being picked at all.
create or replace function evenkeel._screen(
    inout picks tid[], claimer evenkeel._claimer, streams bytea[], group_keys text[], rooms int[], share int,
    out due_at timestamptz
)
language plpgsql as $$
declare
    now timestamptz := clock_timestamp();
    expired bigint[];
    behind tid[];
    suspects tid[];
begin
    for passes_left in reverse 7 .. 0 loop
        select array_agg(j.ctid) filter (where j.verdict is null),
            array_agg(j.id) filter (where j.verdict = 'expired'), array_agg(j.ctid) filter (where j.verdict = 'behind'),
            array_agg(j.ctid) filter (where j.verdict = 'suspect')
        into picks, expired, behind, suspects
        from (
            select j.ctid, j.id, case
                when (j.options ->> 'deadline')::timestamptz <= now then 'expired'
                when j.options ? 'sequence_key' and j.id <> (
                    select h.job_id from evenkeel._sequence_head(evenkeel._sequence_of(j.queue, j.group_key, j.options)) h
                ) then 'behind'
                when evenkeel._is_suspect(j.rescues) then 'suspect'
            end as verdict
            from evenkeel._ready j where j.ctid = any(picks) offset 0
        ) j;
        if suspects is not null and evenkeel._may_start_suspect(claimer) then
            picks := picks || suspects[1];
            suspects := nullif(suspects[2:], '{}');
        end if;
        exit when expired is null and behind is null and suspects is null;

        due_at := now;
        update evenkeel._ready j set lane = evenkeel._ready_lane(j.queue, j.kind, j.group_key, true) where j.ctid = any(behind);
        if expired is not null then
            perform evenkeel._expire(expired);
        end if;
        if suspects is not null then
            perform evenkeel._delay_suspects(suspects);
        end if;
        if passes_left > 0 then
            picks := (evenkeel._pick(streams, group_keys, rooms, share)).picks;
        end if;
    end loop;

    -- A plain `s.waiting` would let a plan that was made for an empty table scan the whole key.
    update evenkeel._sequence s set waiting = false
    where s.waiting::int = 1 and s.ctid = any(array(
        select member.place
        from evenkeel._ready j, evenkeel._sequence_member(evenkeel._sequence_of(j.queue, j.group_key, j.options), j.id) member
        where j.ctid = any(picks) and j.options ? 'sequence_key'));
end $$;
