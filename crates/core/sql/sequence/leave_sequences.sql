-- Takes these finished jobs out of their sequences, so that the next may start. A dead one stays if its kind says to
-- wait for an operator, unless this is the operator.
create or replace function evenkeel._leave_sequences(job_ids bigint[], by_operator boolean) returns void
language plpgsql as $$
declare
    announced int;
begin
    with leaving as materialized (
        select j.queue, j.group_key, j.state, s.sequence, member.place
        from evenkeel._finished j, evenkeel._sequence_of(j.queue, j.group_key, j.options) s(sequence),
            evenkeel._sequence_member(s.sequence, j.id) member
        where j.id = any(job_ids) and j.options ? 'sequence_key' and (by_operator or j.state <> 'dead' or (
            select k.hold_sequence from evenkeel._kind k where k.queue = j.queue and k.kind = j.kind) is not true)
    ), deleted as (
        delete from evenkeel._sequence s where s.ctid = any(array(select l.place from leaving l))
    ), noted as (
        insert into evenkeel._note (queue, news, sequence)
        select l.queue, 'left_sequence', l.sequence from leaving l group by l.queue, l.sequence
    )
    -- Whoever reports a success claims next, or tells the others.
    select count(evenkeel._announce(l.queue)) into announced
    from (select distinct l.queue from leaving l where l.state <> 'succeeded') l;
end $$;
call evenkeel._pin_plans('evenkeel._leave_sequences');
