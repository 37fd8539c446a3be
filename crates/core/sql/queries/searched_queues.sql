-- The streams of the queue $1, or if that is empty, those of the next $3 queues after $2.
select s as streams from evenkeel._streams_in_use($1) s where $1 <> ''
union all (
    select (n.name, n.every, n.open)::evenkeel._queue_streams from evenkeel._queues_in_use() n
    where $1 = '' and n.name collate "C" > $2 order by n.name collate "C" limit $3::int
)
