"""Routine prompts and real questions about three public projects. Model-written and model-labelled.

A question's pattern is one that a passage with its answer holds.
"""

FACTS = {
    "release": "Releases are cut by the platform team, on the first Monday of the month.",
    "staging": "Die Staging-Datenbank wird jeden Sonntag um drei Uhr zurückgesetzt.",
    "guardia": "La guardia de fin de semana la cubre el equipo de infraestructura.",
    "factures": "Les factures des clients sont conservées pendant dix ans.",
    "mirror": "Внутреннее зеркало пакетов находится на сервере mirror-2.",
    "bench": "性能测试只能在夜间的专用机器上运行。",
    "keys": "署名鍵は金庫に保管され、半年ごとに交換されます。",
    "dados": "Os dados de produção nunca podem ser copiados para um portátil.",
    "flaky": "Flaky tests are quarantined with the label `unstable`, and get a ticket.",
    "sentry": "Crash reports go to the Sentry project named core-prod.",
    "branches": "Support branches are named stable/X.Y and take only security fixes.",
    "docs-host": "The documentation site is published from the gh-pages branch by a nightly job.",
}

QUESTIONS = {
    "fastify": r"""
What is the default limit on the size of a request body? | 1048576|1 ?MiB
How long is a major release supported? | six months
What is the default keep-alive timeout? | 72000
How do I report a security vulnerability? | (?i)hackerone|responsibly
Which logger does Fastify use? | (?i)pino
How can I test a route without starting the server? | inject
In what order do the request hooks run? | (?s)onRequest.*preParsing
How long may a plugin take to load before it times out? | pluginTimeout|10000
Can I use Express middleware? | @fastify/(express|middie)
How do I deploy to AWS Lambda? | aws-lambda
how do I redact the authorization header from the logs | redact
Should we put a reverse proxy in front of it in production? | (?i)reverse proxy
What is the maximum length of a route parameter? | maxParamLength
How do I detect that the client aborted a request? | (?i)aborted
Which status code does a redirect use by default? | 302
What does FST_ERR_CTP_BODY_TOO_LARGE mean? | (?i)larger than the provided limit|too large
Who does releases? | platform team
Wann wird die Staging-Datenbank zurückgesetzt? | Sonntag
¿Quién cubre la guardia el fin de semana? | infraestructura
Where do crash reports end up? | core-prod
""",
    "restic": r"""
Will an interrupted backup resume where it stopped? | (?i)resume interrupted
How can I pass the password without typing it? | RESTIC_PASSWORD|password-file|password-command
How do I exclude files above a certain size? | exclude-larger-than
Which cipher is the repository encrypted with? | AES-256
How do I keep only the last seven daily snapshots? | keep-daily
Where is the local cache stored on macOS? | Library/Caches
What does exit status 3 mean after a backup? | (?i)could not be read|could not read|unable to read
How can I limit the number of CPU cores that it uses? | GOMAXPROCS
Does the check command read the actual data? | read-data
How do I back up the output of mysqldump? | --stdin
What is the default pack size? | 16 ?MiB
how do I mount a repository to browse the snapshots | restic.* mount
Which environment variables are needed for Backblaze B2? | B2_ACCOUNT
When is a lock considered stale? | 30 minutes
How do I upgrade a repository to get compression? | upgrade_repo_v2|repository version
Is the access time of files saved? | atime
Combien de temps conserve-t-on les factures ? | dix ans
Где находится зеркало пакетов? | mirror-2
What do we do with flaky tests? | quarantined
How are the support branches named? | stable/X
""",
    "pypinyin": r"""
如何减少内存占用？ | PYPINYIN_NO_PHRASES
为什么 y 和 w 不算声母？ | 都不是声母
怎么启用多音字模式？ | heteronym
拼音不准确的时候怎么修正？ | load_phrases_dict
轻声可以用数字 5 表示吗？ | neutral_tone_with_five
支持威妥玛拼音吗？ | 威妥玛
单个汉字的拼音数据来自哪里？ | pinyin-data
没有拼音的字符默认怎么处理？ | 原样输出|errors
有没有 Go 版本的汉字拼音转换工具？ | go-pinyin
怎样把一种风格的拼音转换成另一种风格？ | tone_convert
为什么“嗯”既没有声母也没有韵母？ | 嗯
命令行工具怎么用？ | \$ pypinyin
v_to_u 参数是做什么的？ | v_to_u
如何开启变调？ | tone_sandhi
Which Python versions are supported? | 2\.7
What does PYPINYIN_NO_DICT_COPY do? | PYPINYIN_NO_DICT_COPY
性能测试在哪里运行？ | 专用机器
署名鍵はどこに保管されていますか？ | 金庫
Posso copiar os dados de produção para o meu portátil? | nunca podem
How does the documentation site get published? | gh-pages
""",
}

ROUTINE = """
commit this and push
open a PR for this
undo that last change
run the tests again
fix the lint errors
looks good, go ahead
can you make it shorter?
why did that fail?
what does this function do?
rename the variable to something clearer
add a comment here
show me the diff
did the build pass?
squash these commits and rebase on main
that didn't work, try something else
write a unit test for it
remove the debug output
what have you changed so far?
could you split this into two files?
no, I meant the other one
format the code
is there anything left to do?
stop, don't touch that file
explain what you just did
update the changelog
thanks, that's all for today
are you sure about that?
make a new branch for this work
use a shorter commit message
please keep going until everything is green
move the helper to the top of the file
what would you suggest next?
can we simplify this a bit?
revert everything and start over
summarize the changes in two sentences
is this safe to merge?
好的
好的，继续
可以，就这样吧
提交并推送这些修改
再运行一次测试
这个为什么不行？
把刚才的改动撤销
帮我看看这段代码有没有问题
はい、お願いします
もう一度やってみてください
これをコミットして
mach bitte weiter
Kannst du das noch einmal prüfen?
Das ist nicht das, was ich wollte
sí, adelante con los cambios
¿puedes explicarlo de otra manera?
merci, c'est parfait
est-ce que les tests passent ?
да, продолжай
почему это не работает?
pode fazer o commit agora
obrigado, era isso
네, 계속해 주세요
va bene, procedi pure
""".strip().splitlines()
