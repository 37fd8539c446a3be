-- Spreads a change of one job through its workflow.
--
-- What a job's end, deletion or retry means for the jobs that wait for it, and for its children. Children inherit a deadline when they are enqueued.

-- For jobs that have just finished.
create or replace function evenkeel._end_workflows(job_ids bigint[]) returns void
language plpgsql as $$
declare
    targets bigint[];
    awaited bigint[];
    unsuccessful bigint[];
    cancelled bigint[];
begin
    select array_agg(j.id), array_agg(j.id) filter (where j.options ? 'awaited'),
        array_agg(j.id) filter (where j.state <> 'succeeded'), array_agg(j.id) filter (where j.state = 'cancelled')
    into targets, awaited, unsuccessful, cancelled
    from (select f.id, f.state, f.options from evenkeel._finished f where f.id = any(job_ids) offset 0) j
    where j.state <> 'succeeded' or j.options ?| '{parent,awaited}';
    if targets is null then
        return;
    end if;

    perform evenkeel._close_edges_of_finished(targets);
    -- An older snapshot may lack an edge whose errand has already found the job unfinished.
    perform evenkeel._add_errands('watch', awaited) where current_setting('transaction_isolation') <> 'read committed';
    -- Only a job that has not succeeded can have ended while it was suspended.
    perform evenkeel._drop_errands(unsuccessful, '{wake}') where unsuccessful is not null;
    if cancelled is not null then
        -- An unfinished child cancels its own children as it ends, when it can add no more. A finished one cannot, and so is passed through.
        perform evenkeel._add_errands('cancel', array(
            with recursive tree(id, has_finished) as (
                select unnest(cancelled), true
                union
                select c.id, (select true from evenkeel._finished f where f.id between c.id and c.id order by f.id limit 1)
                from tree, evenkeel._children_of(tree.id) c where tree.has_finished
            )
            select tree.id from tree where tree.has_finished is null));
    end if;
end $$;

create or replace function evenkeel._children_of(job_id bigint) returns table (id bigint, state evenkeel._edge_state)
language sql stable as $$
    select e.target_id, e.state from evenkeel._edge e where e.job_id = $1 and e.is_child offset 0
$$;

-- For jobs that are about to be deleted, and that do not run. The caller has locked their rows.
create or replace function evenkeel._delete_trees(job_ids bigint[]) returns void
language plpgsql as $$
begin
    perform evenkeel._close_edges(job_ids);
    perform evenkeel._add_errands('delete', array(select c.id from unnest(job_ids) j(id), evenkeel._children_of(j.id) c));
end $$;

-- For jobs that have just been retried. Their parents wait for them again, and they wait again for what had failed them.
create or replace function evenkeel._retry_trees(job_ids bigint[]) returns void
language plpgsql as $$
declare
    children bigint[];
    others bigint[];
begin
    -- A parent that has been told the results of a step has gone on from them.
    update evenkeel._edge e set state = 'open', ended_at = null, error = null
    where e.target_id = any(job_ids) and e.is_child and e.ended_at is not null and (select s.ended_at is null from evenkeel._step_named(e.job_id, e.step) s);

    with reopened as (
        update evenkeel._edge e set state = 'open', ended_at = null, error = null
        where e.job_id = any(job_ids) and e.state::text in ('dead', 'cancelled') and (e.is_required or e.step > '')
        returning e.job_id, e.step
    )
    update evenkeel._step s set ended_at = null from (select distinct * from reopened) e where s.job_id = any(array[e.job_id]) and s.name = e.step;

    select array_agg(distinct e.target_id) filter (where e.is_child), array_agg(distinct e.target_id) filter (where not e.is_child)
    into children, others from evenkeel._edge e where e.job_id = any(job_ids) and e.ended_at is null;
    perform evenkeel._add_errands('retry', children), evenkeel._add_errands('watch', others), evenkeel._add_errands('wake', array(
        select j.id from evenkeel._scheduled j where j.id = any(job_ids)));
end $$;

create or replace function evenkeel._awaits_retry(job_id bigint) returns boolean
language plpgsql stable as $$
#variable_conflict use_variable
begin
    return exists (select from evenkeel._errand e where e.job_id = job_id and e.action = 'retry');
end $$;

-- As _change_one's retry, but first forgets a step and all that the job has stored after it, with their signals and their children.
create or replace function evenkeel._retry_from_step(job_id bigint, name text, out state text, out changed boolean)
language plpgsql as $$
#variable_conflict use_variable
declare
    began_at timestamptz := clock_timestamp();
    stored_at timestamptz;
    children bigint[];
begin
    changed := false;
    select j.state into state from evenkeel._finished j where j.id = any(array[job_id]) for update;
    if state is null or state = 'succeeded' then
        state := (select j.state from evenkeel._job_row(job_id) j limit 1);
        return;
    end if;
    stored_at := (select evenkeel._stored_at(s) from evenkeel._step_named(job_id, name) s);
    perform evenkeel._raise_fault('retry', format('job %s has stored no step %s', job_id, to_json(name))) where stored_at is null;

    with steps as (
        delete from evenkeel._step s where s.job_id = job_id and s.name > '' and evenkeel._stored_at(s) >= stored_at returning s.name
    ), signals as (
        delete from evenkeel._signal s where s.job_id = job_id and s.name = any(array(select * from steps))
    ), edges as (
        delete from evenkeel._edge e where e.job_id = job_id and e.step = any(array(select * from steps)) returning e.target_id, e.is_child
    )
    select array_agg(e.target_id) into children from edges e where e.is_child;
    perform evenkeel._add_errands('delete', children);
    perform evenkeel._run_own_errands(began_at);
    changed := evenkeel._apply_action('retry', array[job_id]) <> '{}';
end $$;

-- A step is stored as it ends, and a wait as it begins.
create or replace function evenkeel._stored_at(step evenkeel._step) returns timestamptz
language sql immutable as $$
    select case when step.kind = 'step' then step.ended_at else step.began_at end
$$;
