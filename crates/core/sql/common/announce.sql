-- Tells workers that a job of this group may be able to start. A null key stands for any group.
create or replace function evenkeel._announce(queue text, group_key text) returns void
language sql as $$
    select pg_notify(evenkeel._channel(), E'ready\t' || queue || coalesce(E'\t' || group_key, ''))
$$;
