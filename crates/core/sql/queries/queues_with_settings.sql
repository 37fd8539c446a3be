-- The queues that keep something of a group, so that an erasure need not lock the others.
select array_to_json(array(
    select q.name from evenkeel._queue q
    where exists (select from evenkeel._limit l where l.queue_id = q.id and l.scope = 'group' and l.name = $1)
        or exists (select from evenkeel._bucket b where b.queue_id = q.id and b.group_key = $1)
        or exists (select from evenkeel._snooze s where s.queue_id = q.id and s.group_key = $1)
        or exists (select from evenkeel._account a where a.book = q.book and a.group_key = $1)
    union select m.queue from evenkeel._mail m where evenkeel._is_mail_of(m, $1)
))::text
