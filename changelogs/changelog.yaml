---
ancestor: null
releases:
  0.1.0:
    changes:
      breaking_changes:
        - A new Ray or Python version, head port or head address is refused while
          a member is asleep or outside the limit. Wake it, or list it with ``ray_state``
          set to ``absent``.
        - A number or truth value in a text variable is refused, as are numbers such
          as ``1:30`` and ``010``. Quote the first, and write the second in plain
          digits.
        - On a fleet that an earlier commit set up, the first ``site.yml`` restarts
          each Ray node to start its watchdog. It waits for running work, so run it
          while the cluster is idle.
        - The Ray role's steps ``ray_install``, ``ray_check_paths`` and ``port_probe``
          are now stages of ``ray_node``. Apply the role in their place.
      bugfixes:
        - '``site.yml --tags`` with a tag other than ``ray`` no longer fails on the
          Ray hosts.'
      major_changes:
        - A worker that is marked absent is drained, and a change that does not come
          up is rolled back.
        - Ray nodes heal without Ansible, and keep their old logs within ``ray_log_limit``.
        - The inventory plugin ``tailscale`` lists a tailnet's machines, in groups
          by their tags.
        - The role ``llm`` splits one GGUF model over the hosts of the group ``llm``
          with llama.cpp, behind one OpenAI-compatible endpoint. With it comes the
          filter ``layer_plan``. It needs the Python library ``gguf`` on the controller.
        - 'The role ``roce_mesh`` turns the hosts of the group ``roce_ring`` into
          a RoCE fabric: a pair, a ring of three or four, or a switch. With it come
          the module ``cx7_facts``, the filters ``ring_order`` and ``mesh_plan``,
          and the playbook ``mesh_plan``. Assigning addresses needs the Python library
          ``netaddr`` on the controller.'
        - The role and playbook ``batch`` stage sweeps, sized MPI jobs, and TOAST
          and ringdown_pipe configs on the hosts of the group ``batch``, run them
          locally, on Ray, Slurm or disBatch, and resume them. With them come the
          filters ``job_size`` and ``start_times``. TOML files need the Python library
          ``tomlkit`` on the controller.
        - '``ray_rotate_token`` replaces the cluster''s token.'
        - '``status.yml`` also shows hardware and tailnet paths, puts problems first,
          and writes an HTML page.'
      minor_changes:
        - '``make up`` ends with a small sweep, in ``meshfleet-output/example``.'
      release_summary: 'From one inventory: a private Ray cluster over Tailscale,
        a RoCE fabric, batch jobs and a model split over hosts.'
      security_fixes:
        - The firewall's table is restored at once when anything flushes the host's
          rule set.
    fragments:
      - batch.yml
      - fleet.yml
      - llm.yml
      - roce.yml
      - tags.yml
    release_date: '2026-12-31'
  0.2.0:
    changes:
      breaking_changes:
        - A host on the first line of an INI inventory that starts with a byte-order
          mark lost its variables, and is now refused. Save the file without the mark.
        - A role's variable in other letter case or with hyphens, such as ``Ray_Num_CPUs``,
          was ignored and is now refused. Rename it as the error says, or to a name
          of your own if it is not meant for the role.
        - In a clone, playbooks no longer print task banners or the ``PLAY RECAP``.
          For a script that reads them, set ``ANSIBLE_STDOUT_CALLBACK=default``. Exit
          statuses are the same.
        - The inventory group ``storage`` now has a meaning. If you have a group of
          that name for another purpose, rename it before you run ``site.yml``.
        - 'The modules that were steps of a role are replaced by one internal module
          for each role. The modules that stay are ``compute_facts``, ``cx7_facts``,
          ``firewall_chain`` and the four ``tailscale_*`` ones. If a playbook of yours
          calls ``ray_cluster_info`` or ``ray_proof``, import the role ``meshfleet.compute.ray``
          with ``tasks_from: status`` or ``verify``, and read ``ray_report.report``.'
        - 'The roles refuse the strategies ``free`` and ``host_pinned``. If a play
          of yours uses one, give the role a play with ``strategy: linear``. The collection''s
          playbooks do so themselves.'
        - '``verify.yml`` fails if it has checked nothing, as on an inventory with
          only ``batch``; run ``status.yml`` there. It also fails on a host of ``tailnet``
          that is asleep; leave that out with ``--limit``.'
        - batch - ``config.set`` refuses an INI key whose indented lines could be
          either keys or its value, as in ``a =`` above ``b = 2``. Remove the old
          value's lines from the file, or indent the keys no further than ``a``.
        - batch - ``on_change=redo`` also sets aside changed results that are outside
          the sweep.
        - 'batch - a job is refused if its program may read an unchanged file in place
          of a config that has ``set``: from a link, from beside a Python script that
          is named by its whole path, or from ``files``. List the project under ``files``,
          or give the config a ``name``.'
        - batch - a run folder that this release has staged cannot be opened by an
          earlier one. Upgrade every controller that uses it.
        - batch - a sized job on Slurm asks for all of each node's memory (``--mem=0``),
          also from your own template, unless it names memory itself. It used to get
          the site's default, which could be far less than its layout needs. On a
          site that forbids this, or where you share nodes, name the memory in ``slurm.directives``
          or set ``slurm.without`` to ``[--mem]``. Finished results stay finished.
        - batch - a user's ``local`` jobs on one host share its CPUs, memory and GPUs,
          where each used to take them all. Jobs that must run side by side need ``resources``
          that fit together, or a larger ``parallel``.
        - 'batch - all that is inside a linked folder is an input, and so is an existing
          file that the command or ``setup`` names by its path. A job that writes
          to one is refused as changed. List that path under ``links`` as ``NAME:
          {path: PATH, track: false}``. Do the same for a link of more than 2,000,000
          files or 1 TiB.'
        - batch - an addition to ``files``, a removal from it, or a value of another
          type is a change. Set ``on_change`` to ``keep`` if the results still hold.
        - batch - files that you put in a waiting point's folder are set aside before
          it runs, unless the job has ``keep_partial``. List them under ``files``.
        - batch - processes that still run 5 s after a point's command has ended are
          stopped. End a script with ``wait`` if it works in the background.
        - llm - ``llm_address`` may not name an interface that has several addresses.
          Give the address, or its network.
        - llm - ``llm_environment`` may not set ``LLAMA_API_KEY`` or ``HF_TOKEN``,
          which every user of the host could read. Move them to ``llm_api_key`` and
          ``llm_hub_token``.
        - llm - ``verify.yml`` fails on a model that an earlier release set up until
          ``site.yml`` has run, which restarts the model once. It needs ``--become``
          if the login user may not read a model that is used in place.
        - llm - an inventory that has the leader of a running model and lacks one
          of its workers is refused. To drop a worker, list it with ``llm_state``
          set to ``absent`` for one run.
        - llm - the leader needs HAProxy 2.4 or later, which ``site.yml`` installs
          from the distribution, and the ports ``llm_rpc_port`` and the next. On Debian
          11, install HAProxy from backports first. The first run restarts the model,
          once its requests have finished.
        - llm - with ``llm_hub_token``, an ``http://`` hub is no longer reached through
          ``http_proxy``, which could read the token. If the hub needs the proxy,
          use its ``https://`` address.
        - ray - index URLs and ``ray_install_environment`` are now stored on each
          node for Ray's service user, so whoever can run a task can read them. If
          they hold a credential that can do more than read packages, replace it before
          ``site.yml``.
        - roce_mesh - a ring of four gets the settings of stock NCCL, 2.30.7 or later.
          To keep those of sparkring's patched build, name it in ``roce_mesh_nccl_library``,
          or set them in ``roce_mesh_environment``.
        - roce_mesh - in a ring, ranks follow the cables, as NCCL needs. If the inventory
          does not list the hosts in cable order, ``site.yml`` prints the new ranks
          and rewrites the peer maps. Launch each host with its ``MESHFLEET_RANK``
          from ``roce.env``, or list the hosts in the printed order.
      bugfixes:
        - A host that does not run Linux is refused with that cause.
        - NVIDIA GPUs are found under WSL.
        - The status page showed available storage in red, and storage that is not
          set up in green.
        - With nftables 1.1, as on Debian 13, the firewall's guard no longer restarts
          and reloads the table every second.
        - '``-K`` works with sudo-rs on every supported ansible-core.'
        - all roles - after a playbook was killed, the next run could wipe a build
          of llama.cpp that was still under way, and the ledger could lose entries.
          Every change to a host now waits for the one before. If a run says that
          a path of ours ``exists, and meshfleet did not make it``, delete that path
          and run it again.
        - batch - Ray jobs wait their turn when there are more than the node has worker
          ports for.
        - batch - Slurm 26.05's "MaxJobCount limit reached" is taken as a full queue.
        - batch - YAML with a list as a key, or with several documents, is copied.
          Aliases that stand for more than 4 MiB are refused at once.
        - batch - ``run.log`` is live for Python programs, and on Ray.
        - batch - ``setup`` can use the job's own files. When it fails because ``~/.bashrc``
          returns early, the error says so.
        - batch - a Bash script with ``trap "kill 0" EXIT`` can be done.
        - batch - a ``fetch`` folder inside ``files`` is no input, and a file that
          an input replaces is set aside, not deleted.
        - batch - a cancelled point's processes have all ended before its folder is
          used again, and a point that outlives its driver keeps its slot and GPUs.
        - batch - a change to a config's directives, or to any digit of its numbers,
          is a change to its points.
        - 'batch - a config''s copy differs from the original only in the values that
          were set. Distrust earlier results whose config set a YAML value that has
          an anchor or a tag, began with ``# @package``, had a JSON number of more
          than 15 digits, or set an INI key above more-indented keys. They stay marked
          done: to redo them, give the job a new ``directory``.'
        - batch - a config's copy stands wherever ``files`` has the original, and
          several configs may have one name.
        - batch - a copied or moved run folder is its own.
        - batch - a fetched result is set aside once its point is no longer done,
          and one unreadable point stops no other's fetch. Modes and links are fetched.
        - batch - a job that is submitted inside ``salloc`` or another job no longer
          inherits that job's variables.
        - batch - a point that Slurm has preempted and requeued counts as waiting,
          and is not queued a second time.
        - batch - a point whose Ray node sleeps, freezes or reboots runs elsewhere
          as soon as Ray gives the node up. It used to count as running for five more
          minutes, and then waited for the next submission.
        - batch - a sized job's script and the lines of ``TaskFile`` work on a copied
          or moved run folder, not on the original.
        - batch - each point runs on its own copy of ``files``, and what it writes
          there is its output, on every scheduler.
        - batch - finished points stay finished, but some earlier results are wrong.
          Distrust those of a job that wrote inside a folder of ``files``, or whose
          config lay inside such a folder, as in a Hydra project. Distrust those whose
          linked data or named script was edited before the job's last run, or whose
          ``files`` gained a module after they had finished. Distrust points that
          ran again after a cancel, if their command was wrapped in ``timeout`` or
          the like, and points on Ray that rewrote their config or ``params.json``.
          To redo any of them, give the job a new ``directory``, or delete those points'
          folders, and submit it.
        - batch - ringdown configs may have ``None``, quoted paths, further keys in
          ``[pipe]`` and no seed, and a folder whose config has ``[DEFAULT]`` can
          be adopted. A result that was fitted to a data file of another name is not
          adopted.
        - batch - ringdown jobs run on ringdown 1.1, which has no ``--omp-num-threads``;
          ``ringdown.threads`` sets ``OMP_NUM_THREADS``. Fits that failed on that
          option run again at the next submission.
        - batch - submitting, waiting and the process that feeds the queue outlast
          an outage of Slurm's controller.
        - batch - two fetches at once could leave points without some of their files.
          If that may have happened, give ``fetch`` a new folder.
        - batch - where Slurm ends a job before it runs, the report gives Slurm's
          state and reason.
        - batch - where a site sets ``SBATCH_EXPORT=NONE``, ranks that ``srun`` started
          ran without the job's ``env`` and ``setup``, and could be marked done. Distrust
          such results, and run those jobs again in a new ``directory``.
        - batch - with ``SBATCH_CLUSTERS``, or ``-M`` in a job's script, jobs are
          looked for and cancelled on their own cluster.
        - batch role - ``status.yml`` succeeds when ``batch_jobs`` has a template
          that cannot be read, and reports it.
        - batch role - a negative ``batch_wait_timeout`` is refused, where it ended
          the wait at once.
        - llm - ``verify.yml`` failed when the whole group was marked absent. It and
          ``status.yml`` no longer ask hosts that are marked absent.
        - llm - ``verify.yml`` reads the model's files and the workers' caches, and
          fails if any weights are damaged.
        - llm - a download that resumed from a damaged part starts again by itself.
        - llm - a file above about 165 GB can be downloaded, since every request is
          for a bounded range.
        - llm - a firewall chain that could not be loaded left the model stopped.
          The change is now rolled back.
        - llm - a model's download or copy, or a build of llama.cpp, could be left
          incomplete under its final name by a power cut. They now reach the disk
          first. ``site.yml`` checks existing models against their source once, and
          replaces a damaged one.
        - llm - a second inventory could take over or remove a host of a running model,
          and so end that model. It is refused.
        - llm - a worker that was killed, lost power or filled its disk during a load
          kept a part of a tensor in its cache, and the model gave wrong tokens on
          every later load. Workers now check their caches before each load. Run ``site.yml``
          to repair them. Distrust the answers of any split model whose load was ever
          interrupted, and ask again; a worker whose log then says ``is not a whole
          tensor`` had such a file.
        - llm - an AMD APU is offered its free memory less the headroom, and the rest
          of the RAM can hold layers. An ``llm_split`` that filled the APU beyond
          that must give some layers to ``HOST/CPU``.
        - llm - hosts with and without git build the same version of llama.cpp, a
          build for ROCm is position-independent, one for CUDA does not link NCCL,
          and a toolkit in ``/opt/cuda`` is found. Each kind of host compiles once
          more.
        - llm - layers for multi-token prediction are no longer counted, so ``verify.yml``
          passes such a model.
        - llm - llama.cpp keeps two checkpoints for each request, within the plan,
          in place of up to 32 outside it. Flash attention is always on, since llama.cpp
          turned it off at some splits and then overran the plan.
        - llm - plans count what llama.cpp allocates for sliding windows, recurrent
          layers and latent attention, and its compute buffers. A token's time counts
          only the active experts. A running model may be split anew, once.
        - llm - tensors of the types ``Q2_0`` and ``F8_E4M3`` are read, and an unknown
          type is named as the cause.
        - llm - when a new build, model or setting did not start, the old build was
          already deleted and nothing served. The hosts are now rolled back. A load
          that outlasts ``llm_start_timeout`` is rolled back too, so raise that for
          a slow one.
        - llm - when only a worker's unit changed, it restarted under a busy leader,
          and running requests failed. The leader now finishes them first.
        - modules report the cause of an unexpected error, such as a full disk.
        - ray - ``verify.yml`` passes once a cluster that is marked absent is gone.
        - ray - a ``runtime_env`` with ``pip`` or ``uv`` packages failed with "No
          module named pip". It now installs from the fleet's index or wheelhouse.
          ``site.yml`` adds pip to an existing environment, and changes no other package.
        - ray - a node starts again after its temporary or work folder was deleted,
          and ``site.yml`` restarts one that has lost its sockets.
        - ray - a teardown that fails because the head is asleep no longer keeps the
          workers from joining it again.
        - ray - only the vendor's own packages come from ``ray_pip_index_url``, and
          not its old copies of others. An existing environment keeps its packages
          until ``ray_pip_packages`` or a version changes.
        - ray - the actors that Ray Data and Ray Train leave behind no longer hold
          up a restart, a removal or a teardown.
        - ray - with ``HIP_VISIBLE_DEVICES`` in ``ray_environment``, each task gets
          its own of those GPUs. A node offers as many as that or ``CUDA_VISIBLE_DEVICES``
          chooses, and an integrated AMD GPU is not handed out in place of a discrete
          one.
        - roce_mesh - NetworkManager's automatic profile gives way also once it has
          been saved.
        - roce_mesh - a kernel without the steering mode ``hmfs`` or tc's modules
          is reported before any change, with all other refusals.
        - roce_mesh - a switch without jumbo frames is named, where a cable was blamed.
        - roce_mesh - every ring gets all the settings that stock NCCL needs.
        - tailscale - Kali, Parrot and other derivatives that do not name their base
          get Debian's packages.
        - tailscale - a change of tags forces a new login, without which Tailscale's
          service ignores the key.
        - tailscale - a new login keeps the relay server's settings and the advertised
          services.
        - tailscale inventory - the Mac app is found without a ``tailscale`` command.
      major_changes:
        - The command ``meshfleet`` also runs on the controller, where it reaches
          the inventory's hosts as Ansible does and merges their reports. ``make setup``
          puts it in ``.venv/bin``. In an installed collection it is ``bin/meshfleet``.
        - The command ``meshfleet`` shows and steers jobs without Ansible. ``meshfleet
          jobs`` lists every job with its state, progress and time left, ``meshfleet
          jobs JOB`` its points and why any waits, and ``meshfleet results JOB`` ranks
          a sweep, also while it runs. ``batch.yml`` installs it on each batch host
          without root, as ``~/.local/bin/meshfleet``, and ``teardown.yml`` removes
          it.
        - llm - ``llm_models`` serves several models at one address, with vLLM, SGLang
          or llama.cpp, from an image or a Python environment. A model with ``idle_unload``
          loads on request, and shares memory with others of its kind.
        - storage - a new role. The host in the group ``storage`` serves one folder
          to the Ray hosts over NFS, or ``storage_existing`` checks a share of yours.
          Tasks and ``meshfleet-run`` get it as ``MESHFLEET_SHARED``, so Ray Tune
          can save checkpoints. See ``docs/reference/storage.md``.
      minor_changes:
        - A ``site.yml`` with nothing to change makes two module calls on a Ray host,
          in place of three.
        - Each host has one budget of memory, GPUs and ports, in ``budget.json``.
          Ray and the model no longer take each other's ports while one is stopped.
          A host's part of a model lowers the memory that Ray offers there by default,
          so a change of model can restart Ray, once it is idle. To keep Ray as it
          is, set ``ray_memory``. After upgrading, run ``site.yml`` once without ``--tags``,
          which writes the budget.
        - In a new clone, Ansible's commands no longer start with a warning about
          DSA keys.
        - The controller needs ``pathspec`` for jobs with a ``project``. Run ``make
          setup``, or install ``requirements.txt`` again.
        - The manual has six guides in ``docs``, whose examples are tested. The other
          pages have moved to ``docs/reference``.
        - The playbook ``teardown.yml`` checks every role's variables before it removes
          anything.
        - The status page shows each host's real load beside what Ray has reserved,
          how full the shared storage is, and each sweep's best points with a plot
          of its metric against each parameter. Long tables scroll, and hosts with
          the same problem share one entry.
        - The stdout callback ``meshfleet.compute.quiet`` prints what changed, what
          is under way, the reports, and each problem once. It is the default in a
          clone; elsewhere, set ``stdout_callback`` to it.
        - '``meshfleet models`` shows each model''s state, hosts, requests and tokens
          a second, and ``meshfleet logs MODEL`` its log. Both need a model that this
          release has started, which the first ``site.yml`` after the upgrade does.'
        - '``meshfleet pause`` keeps new work off a machine until ``meshfleet resume``,
          also through a reboot. ``status.yml`` and ``verify.yml`` show its Ray node
          as ``paused``. It needs a node that this release has started, as the first
          ``site.yml`` does.'
        - '``meshfleet top`` shows each host''s real CPU, memory, GPU, temperature
          and disk, and which job or model has reserved what.'
        - '``playbooks/diagnose.yml`` writes one archive for a bug report, without
          secrets and with pseudonyms for names and addresses.'
        - '``verify.yml`` says so when it has found no problem.'
        - '``verify.yml`` sends traffic between the hosts of ``tailnet``, and checks
          that a role that is marked absent is gone.'
        - batch - ``meshfleet logs`` shows and follows a point's log wherever it runs.
          ``meshfleet cancel`` stops one job or one point, and ``meshfleet retry``
          runs again what has failed or was cancelled, with the jobs that it held
          back. To cancel one point of a job that an earlier release staged, run ``batch.yml``
          for it first.
        - batch - ``needs`` makes a chain of jobs, which one submission runs with
          the controller gone. New or changed results upstream make the jobs downstream
          run again.
        - batch - ``resources`` takes fractions of a GPU, ``accelerator`` and ``hosts``.
          A Ray job whose only fitting nodes are away waits for them.
        - batch - ``slurm.without`` drops built-in directives, and a memory directive
          replaces ``resources.memory``.
        - batch - ``status.yml`` also lists the jobs that have no definition in this
          run, from the host's record. In ``status.json`` their ``wanted`` is empty.
          A run folder of an earlier release is listed once ``batch.yml`` has run
          on it, or after ``meshfleet jobs PATH``.
        - batch - ``timeout`` and ``retries`` work on every scheduler, and the attempts
          are kept.
        - batch - a job carries on after a restart of Ray's head, and after a reboot
          of the batch host. For that it installs a user's systemd unit or a crontab
          line while it runs.
        - batch - a job's ``notify`` posts to a webhook each time that the job ends.
        - batch - points that are submitted while their job runs, on ``local`` or
          ``ray``, take the next free slots. They no longer wait until all earlier
          points have ended.
        - batch - points that fail with the same exit code and last lines are reported
          as one problem.
        - batch - points whose tracebacks differ only in their own folder are reported
          as one problem.
        - batch - quick points run several times as fast on ``local`` and ``ray``.
          A job without ``setup`` starts its command without a shell.
        - batch - reports give a running job's ``seconds_left``. A job that was cancelled
          has the state ``cancelled``, and one whose run folder cannot be read has
          the state ``unknown``. ``status.yml`` names each sweep's best point.
        - 'batch - reports show why Slurm keeps a task waiting, and ``state: finished``
          fails on a reason that cannot clear, such as a time above the partition''s
          limit.'
        - batch role - ``batch_only`` chooses jobs, and ``batch_on_change`` applies
          to all.
        - batch role - ``fetch`` takes ``to`` and ``only``, and resumes inside a large
          point.
        - batch role - ``project`` runs each point in a copy of a project, less ``.gitignore``,
          ``exclude`` and the files that configure Ansible.
        - batch role - ``results`` writes a ranked ``results.csv``, and the run ends
          with the best points.
        - batch role - a project's ``uv.lock``, ``pyproject.toml`` or ``requirements.txt``,
          and a job's ``packages``, become the point's Python environment on every
          scheduler.
        - batch role - a run with nothing to wait for and no new result makes one
          module call on a host.
        - batch role - only files that a run folder lacks are sent, and its sets of
          inputs share those that did not change.
        - batch role - ranges take ``log``, and ``samples`` draws from ``uniform``
          and ``log_uniform``.
        - batch role - the entry points ``validate`` and ``apply`` are the two halves
          of ``main``.
        - compute_facts - ``load=true`` also measures what is in use. The hardware
          reports of ``status.yml`` and ``facts.yml`` have it.
        - layer_plan - ``active_bytes`` gives what a token reads of each layer, and
          ``cache_bytes_per_layer`` may be a list.
        - llm - a download from a hub prints how much has arrived, every half minute.
        - llm - a download uses several streams, and is hashed as it arrives.
        - llm - a model that hangs is restarted, on all its hosts together. After
          five failures within six hours it stays down until ``site.yml`` runs.
        - llm - a model that is about to change takes no new requests, so a change
          also succeeds under steady load.
        - llm - a model's commit and image are pinned until ``llm_update`` is set.
        - llm - a model's projector is loaded if it lies beside the model and is surely
          its own, and ``projector`` in ``llm_model`` names one or leaves it out.
          A hub's model that already runs gets one only when you name it.
        - llm - a port that Ray has is refused even while Ray is down, and the other
          way round. After upgrading, run all of ``site.yml`` once before ``--tags
          llm`` alone, so that the model's plan knows of Ray's object store.
        - llm - a run that finds the model as planned makes one module call on each
          host, and one more on the leader if the model's file is used in place.
        - llm - an entry of ``llm_models`` can take its settings from a sparkrun or
          spark-vllm-docker ``recipe``.
        - llm - files that a host has in Hugging Face's cache are used from there,
          and the cache is never changed.
        - llm - llama.cpp serves ``/metrics``.
        - llm - one host downloads a model's weights and pulls its image, and they
          spread to the others over the fabric or the tailnet while they arrive.
        - llm - tensor and pipeline sizes, ranks, context and memory for vLLM and
          SGLang are planned from a model's ``config.json``.
        - llm - the endpoint also answers on the leader's ``localhost``.
        - llm - unless ``llm_parallel`` is set, four requests run at once and share
          the cache of ``llm_context`` tokens. If together they outgrow it, each runs
          again alone, but a stream that has begun fails. Set ``llm_parallel`` to
          1 to have them wait for one another as before.
        - monitor role - ``meshfleet_metrics`` offers hosts, cables, models, jobs,
          Ray and the engines to a Prometheus on the tailnet, and writes its configuration.
        - monitor role - ``meshfleet_notify`` posts to a webhook when a host, cable
          or model stays down or a disk is nearly full, and when that clears. One
          URL works as it is for ntfy, Slack, Discord or your own receiver.
        - monitor role - new. ``site.yml`` installs the command ``meshfleet`` in ``/usr/local/bin``
          on every host that it sets up, or beside an embedded node's ``meshfleet-run``.
          Its tag is ``monitor``.
        - ray - the embedded node has a plain folder as ``MESHFLEET_SHARED``, and
          restarts once to take it.
        - ray - with ``ray_wheelhouse_only=false``, a ``runtime_env`` uses the index
          as well as the wheelhouse.
        - ray role - an embedded node installs on a Python that has no ``ensurepip``.
        - roce_mesh - ``roce.env`` has ``MESHFLEET_RANK``, so the next ``site.yml``
          restarts Ray nodes on a fabric once they are idle.
        - roce_mesh - ``roce_mesh_environment`` overrides NCCL's settings, and ``roce_mesh_mtu``
          sets the ports' MTU.
        - roce_mesh - ``roce_mesh_take_over`` sets network files aside until removal.
        - roce_mesh - ``verify.yml`` runs an all-reduce where the hosts have GPUs
          and torch.
        - roce_mesh - a badly described port, and hosts that disagree on a fabric's
          setting, are refused before any host is touched.
        - roce_mesh - a converged fabric takes two module calls on each host, in place
          of three.
        - roce_mesh - a new version of ``meshfleet-roce.service`` that does not start
          is rolled back.
        - roce_mesh - a working network file of the vendor's or the user's is used
          at any MTU on which both ends agree. Relays need 4200.
        - roce_mesh - in check mode, ``verify.yml`` reports the fabric's status.
        - roce_mesh - rings of five to eight hosts, and ``roce_mesh_relays`` to leave
          a ring of four without relays. The filters take ``relays``.
      release_summary: "Your own projects and models now run on the fleet, and the\
        \ command ``meshfleet`` shows and steers them. This release\nadds projects\
        \ with their own packages, chains and ranked results, shared storage, several\
        \ models at one address,\nSparks as their vendor set them up, alerts and metrics.\n\
        \nTo upgrade from 0.1.0:\n\n1. Read the breaking changes below. Each says\
        \ what to do, if it concerns you.\n2. On every controller, run ``make setup``,\
        \ or install the collection and its ``requirements.txt`` again.\n3. Run ``site.yml``\
        \ once with all hosts awake, and without ``--tags`` or ``--limit``. It restarts\
        \ each Ray node and\n   each model once, and first waits for their running\
        \ work, so choose a time when the fleet is idle.\n4. Read the security fixes\
        \ and the bugfixes. Some name a key to replace, or earlier results that you\
        \ should not trust.\n\nRun folders, finished results and the hosts' state\
        \ stay as they are."
      security_fixes:
        - An error in a secret's template, such as a key with ``{{`` in it, no longer
          quotes parts of the secret. It gives the file and line.
        - batch - the output of a failing ``setup``, and short values in a failure's
          last lines, showed values of ``env``. They are hidden from four characters
          up.
        - llm - other accounts on a model's hosts can no longer reach llama.cpp's
          RPC, which has no protection.
        - llm - the manual's ``curl`` command sent the API key to the proxy in ``http_proxy``.
          If you ran it with one set, give the model a new ``llm_api_key``.
        - ray - with ``http_proxy`` or a like variable in the shell or in ``ray_environment``,
          ``ray job``, ``ray list`` and other clients sent the cluster's token to
          the proxy. The fleet's addresses now bypass proxies. The next ``site.yml``
          restarts every node once it is idle. If you have used a proxy, add ``-e
          ray_rotate_token=true`` to that run.
        - tailscale inventory plugin - with an ``http://`` URL, a proxy could read
          the API key, and is no longer used. Replace a key that went through one.
          To reach a server through a proxy, use ``https://``.
    fragments:
      - 0.2.0.yml
      - batch-projects.yml
      - batch-results.yml
      - batch-shape.yml
      - batch-sweeps.yml
      - command-jobs.yml
      - configs.yml
      - desk.yml
      - firewall-guard.yml
      - host-lock.yml
      - llm-damaged-weights.yml
      - llm-downloads.yml
      - llm-models.yml
      - llm-rollback.yml
      - llm-second-inventory.yml
      - llm-shape.yml
      - llm-true-plans.yml
      - manual.yml
      - misread-inventories.yml
      - model-recipes.yml
      - monitor.yml
      - one-shape.yml
      - other-hosts.yml
      - quiet-callback.yml
      - quieter.yml
      - ray-proxies.yml
      - ray-workloads.yml
      - roce-first-run.yml
      - roce-keeper.yml
      - slurm-sites.yml
      - steering.yml
      - storage.yml
      - teardown-sleeping-head.yml
      - top-and-pause.yml
    release_date: '2027-01-02'
