-- Tells a client that waits for jobs how they have ended.

-- A batch of up to `most` of these jobs that have finished or do not exist, each with its output or its last error.
-- One statement sees each job in exactly one table, so a job on the move never looks as if it were gone.
create or replace function evenkeel._read_results(job_ids bigint[], most int)
returns table (id bigint, state text, detail text, output_error text)
language plpgsql stable as $$
declare
    endings refcursor;
    bytes bigint := 0;
begin
    open endings no scroll for
    select named.id, j.state, case j.state
        when 'succeeded' then j.output::text
        when 'dead' then (select f.error from evenkeel._failed_attempt f where f.job_id = named.id order by f.claim desc limit 1)
    end, j.options ->> 'output_error'
    from unnest(job_ids) named(id)
    left join lateral (
        select j.stage, j.state, j.output, j.options from evenkeel._job j
        where j.id between named.id and named.id order by j.id limit 1
    ) j on true
    where j.stage is null or j.stage = 'finished'
    limit most;

    while bytes < evenkeel._batch_bytes() loop
        fetch endings into id, state, detail, output_error;
        exit when not found;
        bytes := bytes + coalesce(octet_length(detail), 0);
        return next;
    end loop;
    close endings;
end $$;
