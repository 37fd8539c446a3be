-- The identity of a job's sequence, or null if it has none. It is stored, so this must never change.
create or replace function evenkeel._sequence_of(queue text, group_key text, options jsonb) returns bytea
language sql stable as $$
    select sha256(convert_to(
        queue || E'\t' || octet_length(group_key)::text || E'\t' || group_key || (options ->> 'sequence_key'), 'UTF8'))
$$;
