# /etc/gitconfig is the target's.
recipes:
  - name: git
    reason: git runs its subcommands and transports as separate programs
    when: [git, git-*, scalar]
    parts:
      - name: servers
        stated: /**/git-core
        holds: git-sh-setup
        only: [git-daemon, git-http-backend, git-shell, git-imap-send, git-http-push, git-instaweb, git-cvsserver, scalar]
        to: git-core
        optional: servers and rarely used transports, each as large as git
      - {name: core, stated: /**/git-core, holds: git-sh-setup, to: git-core, required: true}
      - {name: templates, stated: /**/git-core/templates, from: "{prefix}/share/git-core/templates"}
    environment:
      - {name: GIT_EXEC_PATH, value: "{core}"}
      - {name: GIT_TEMPLATE_DIR, value: "{templates}"}
