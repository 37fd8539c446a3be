-- Ids among which are all of a table's matches, if an index that is there for another purpose shows them to be few.
-- Otherwise null. This is what finds a small group or queue among millions of other jobs.
create or replace function evenkeel._shortlist(source text, filter evenkeel._filter) returns bigint[]
language plpgsql stable as $$
declare
    too_many constant int := 5000;
    ids bigint[];
begin
    if source = 'scheduled' and '' <> all(filter.group_keys) then
        ids := array(
            select j.id
            from evenkeel._scheduled_queues() q, unnest(filter.group_keys) g(key), evenkeel._scheduled_in(q.name, g.key, too_many) j
            limit too_many);
    elsif source = 'scheduled' and filter.queues is not null then
        ids := array(
            select j.id from unnest(filter.queues) q(name), lateral (
                select s.id from evenkeel._scheduled s where s.queue = q.name order by s.run_at limit too_many
            ) j limit too_many);
    elsif source = 'ready' and coalesce(filter.group_keys, filter.queues, filter.kinds) is not null then
        ids := array(
            select j.id
            from evenkeel._ready_streams() s, unnest(coalesce(filter.group_keys, '{null}')) g(key), lateral (
                select r.id from evenkeel._ready r
                where r.lane between coalesce(evenkeel._lane(s.stream, g.key), s.stream)
                    and coalesce(evenkeel._past_lane(s.stream, g.key), evenkeel._past(s.stream))
                order by r.lane limit too_many
            ) j
            where (filter.queues is null or s.queue = any(filter.queues))
                and (filter.kinds is null or s.kind = any(filter.kinds))
            limit too_many);
    elsif source in ('finished', 'unsuccessful') then
        ids := array(
            select j.id
            from evenkeel._finished_queues() q(name), unnest(enum_range(null::evenkeel._final_state)) s(state), lateral (
                (select f.id from evenkeel._finished f
                where f.queue = q.name and f.state = s.state
                    and f.finished_at >= coalesce(filter.finished_since, '-infinity')
                    and f.finished_at < coalesce(filter.finished_before, 'infinity')
                order by f.finished_at limit too_many)
                union all
                -- Children that are kept only for their parents.
                (select f.id from evenkeel._finished f
                where filter.finished_since is not null and f.queue = q.name and f.state = s.state and f.finished_at <= '-infinity'
                order by f.finished_at limit too_many)
            ) j
            where (filter.queues is null or q.name = any(filter.queues))
                and (filter.states is null or s.state::text = any(filter.states))
            limit too_many);
    end if;
    return case when cardinality(ids) < too_many then ids end;
end $$;
