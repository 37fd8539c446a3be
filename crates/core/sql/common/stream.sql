-- A stream is the ready jobs of one kind in one queue. It is an 8-byte hash, because producers may not
-- create rows to take an id from. _ready stores it, so this must never change.
create or replace function evenkeel._stream(queue text, kind text) returns bytea
language sql immutable as $$
    select int8send(hashtextextended(kind, hashtextextended(queue, 0)))
$$;
