# Copies bundle to each host, verifies a path there or captures the host, and
# gathers the JSON in results/. See docs/fleet.md.
- name: Check a fleet with bundle
  hosts: all
  gather_facts: false
  vars:
    results: "{{ lookup('env', 'PWD') }}/results"
  tasks:
    - name: Make a private directory
      ansible.builtin.tempfile:
        state: directory
      register: work

    - block:
        - name: Copy the static binary
          ansible.builtin.copy:
            src: "{{ bundle_binary }}"
            dest: "{{ work.path }}/bundle"
            mode: "0755"

        - name: Verify, or capture if no path is given
          ansible.builtin.command:
            argv: "{{ [work.path ~ '/bundle', '--json'] + (['verify', verify_path] if verify_path is defined else ['target', 'capture', '-o', work.path ~ '/profile']) }}"
          register: run
          changed_when: false
          failed_when: false

        - name: Make the results directory
          ansible.builtin.file:
            path: "{{ results }}"
            state: directory
            mode: "0755"
          delegate_to: localhost

        - name: Keep the JSON
          ansible.builtin.copy:
            content: "{{ run.stdout | string }}"
            dest: "{{ results }}/{{ inventory_hostname }}.json"
            mode: "0644"
          delegate_to: localhost

        - name: Fetch the profile
          ansible.builtin.fetch:
            src: "{{ work.path }}/profile"
            dest: "{{ results }}/{{ inventory_hostname }}.profile"
            flat: true
          when: verify_path is not defined and run.rc == 0

        - name: Fail the hosts that failed
          ansible.builtin.assert:
            that: run.rc == 0
            fail_msg: "see {{ results }}/{{ inventory_hostname }}.json"
      always:
        - name: Remove the private directory
          ansible.builtin.file:
            path: "{{ work.path }}"
            state: absent
