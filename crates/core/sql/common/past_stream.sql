-- A value above every lane of this stream, and below those of the next. No UTF-8 text has this byte.
create or replace function evenkeel._past(stream bytea) returns bytea
language sql immutable as $$
    select stream || decode('ff', 'hex')
$$;
