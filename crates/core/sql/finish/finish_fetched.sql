-- Records how a fetched job ended, and returns whether its claim still held.
create or replace function evenkeel._finish_fetched(
    queue text, group_key text, job_id bigint, claim bigint, ending text, detail text, delay float8
) returns boolean
language plpgsql as $$
begin
    perform evenkeel._announce(queue, group_key);
    return evenkeel._finish(array[job_id], array[claim], array[ending], array[detail], array[delay]) = 1;
end $$;
