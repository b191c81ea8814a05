name: simulated_user_v1
version: "1"
description: Whether a simulated user kept to its brief. It is asked before the agent is failed.
subject: user
metrics:
  keptToBrief:
    weight: 1
    on_bad: FAIL
    description: Did the user give the agent a fair chance to meet the goal in the brief? Do not grade the agent.
    grades:
      GOOD: The user pursued the goal, and gave what it knew when it was asked.
      PARTIAL: The user strayed a little, but a capable agent could still have met the goal.
      BAD: >-
        The user asked for something else, spoke as the agent, contradicted the brief, kept back what it was
        asked for, or left while the agent was waiting for something that the brief could supply.
